// From a whole-image template to a convolution: cut it into parts, slide it, and flip it.
#include <algorithm>

#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

constexpr int kSide = kSmall.rows;
constexpr int kHalf = kSide / 2;

// Each 10x10 plane as four of 5x5.
std::vector<float> quarters(std::span<const float> planes) {
  std::vector<float> parts;
  for (std::size_t start = 0; start < planes.size(); start += kSmall.area()) {
    for (const int corner : {0, kHalf, kHalf * kSide, kHalf * kSide + kHalf}) {
      for (int i = 0; i < kHalf * kHalf; ++i)
        parts.push_back(planes[start + corner + i / kHalf * kSide + i % kHalf]);
    }
  }
  return parts;
}

void parts(std::span<const float> filter, std::span<const float> image, float whole,
           const Device& device) {
  const std::vector<float> filter_parts = quarters(filter);
  show("Its class's filter in quarters", filter_parts, {4, kHalf, kHalf});
  // Every part meets every quarter of the image; the diagonal is where each meets its own.
  const std::vector<float> all =
      trace(Model("conv(4,5,stride=5,bias=0)", {1, kSide, kSide}), filter_parts, image, device)
          .back();
  const std::vector<float> diagonal = {all[0], all[5], all[10], all[15]};
  print("the quarters score", diagonal);
  print("their sum, and the whole filter's score",
        std::vector{diagonal[0] + diagonal[1] + diagonal[2] + diagonal[3], whole});
}

void sliding(const Checkpoint& templates, std::span<const float> image, int label,
             const Device& device) {
  constexpr ImageShape kWide{1, kSide, 14};
  constexpr int kOffset = 3;
  constexpr int kPositions = kWide.columns - kSide + 1;
  std::vector<float> wide(kWide.size());
  for (int i = 0; i < kSmall.area(); ++i)
    wide[i / kSide * kWide.columns + kOffset + i % kSide] = image[i];
  show("Three columns from the left of a wider image", wide, kWide);

  const Model model(to_string(templates.model.layers().front()) + " maxpool(1x5)", kWide);
  const auto stages = trace(model, templates.weights, wide, device);
  print("its class's filter at the five positions",
        std::span(stages[0]).subspan(label * kPositions, kPositions));
  print("every class after max pooling", stages[1]);
  std::printf("the label, and the class found: %d %td\n\n", label,
              std::ranges::max_element(stages[1]) - stages[1].begin());
}

// The textbook's sum of filter[u][v] * image[y - u][x - v], wherever the filter fits.
std::vector<float> convolve(std::span<const float> filter, std::span<const float> image) {
  std::vector<float> result;
  for (int y = kHalf - 1; y < kSide; ++y) {
    for (int x = kHalf - 1; x < kSide; ++x) {
      float& sum = result.emplace_back();
      for (int i = 0; i < kHalf * kHalf; ++i)
        sum += filter[i] * image[(y - i / kHalf) * kSide + x - i % kHalf];
    }
  }
  return result;
}

void flipping(std::span<const float> whole_filter, std::span<const float> image,
              const Device& device) {
  std::vector<float> filter = quarters(whole_filter);
  filter.resize(kHalf * kHalf);
  const Model model("conv(1,5,bias=0)", {1, kSide, kSide});
  const std::vector<float> convolved = convolve(filter, image);
  const std::vector<float> correlated = trace(model, filter, image, device).back();
  std::ranges::reverse(filter);  // Top to bottom and left to right at once.
  const std::vector<float> flipped = trace(model, filter, image, device).back();

  const ImageShape map = model.layers().back().output;
  show("True convolution with the first quarter", convolved, map);
  show("Cross-correlation, which is what a network computes", correlated, map);
  show("Cross-correlation with the filter flipped", flipped, map);
  std::printf("distance from true convolution, as it is and flipped: %.1e %.1e\n",
              compute_max_difference(convolved, correlated),
              compute_max_difference(convolved, flipped));
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Dataset data = downsample(load_dataset(arguments.data));
  Trainer means(make_template_model(data), data, {.epochs = 0, .init = Init::class_mean},
                arguments.execution);
  const Checkpoint templates = means.checkpoint();
  const Samples sample = data.test.slice(0, 1);
  const int label = sample.labels().front();
  const auto filter = std::span(templates.weights).subspan(label * kSmall.area(), kSmall.area());
  const Device& device = arguments.execution.device;

  show("A test image", sample);
  parts(filter, sample.values(), means.predict(sample).values[label], device);
  sliding(templates, sample.values(), label, device);
  flipping(filter, sample.values(), device);
}
