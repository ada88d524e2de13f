#include "example.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

namespace example {

using namespace flashcnn;

namespace {

constexpr int kTerminalWidth = 100;

// Two characters make a square.
const char* shade(float fraction) {
  constexpr std::array kShades = {"≡≡", "==", "--", "··", "  ", "░░", "▒▒", "▓▓", "██"};
  constexpr int kZero = kShades.size() / 2;
  return std::isfinite(fraction) ? kShades.at(kZero + std::lround(fraction * kZero)) : "??";
}

}  // namespace

void show(std::string_view title, std::span<const float> values, ImageShape shape) {
  values = values.first(shape.size());
  const auto [min_value, max_value] = std::ranges::minmax(values);
  const float peak = std::max({-min_value, max_value, 1e-30F});
  std::printf("%s (%s, from %.2f to %.2f)\n", std::string(title).c_str(), to_string(shape).c_str(),
              min_value, max_value);
  const int abreast = std::max(kTerminalWidth / (2 * shape.columns + 3), 1);
  for (int first = 0; first < shape.channels; first += abreast) {
    for (int row = 0; row < shape.rows; ++row) {
      std::string line;
      for (int channel = first; channel < std::min(first + abreast, shape.channels); ++channel) {
        line += " │";
        for (const float value :
             values.subspan((channel * shape.rows + row) * shape.columns, shape.columns)) {
          line += shade(value / peak);
        }
        line += "│";
      }
      std::puts(line.c_str());
    }
    std::puts("");
  }
}

void show(std::string_view title, const Samples& samples) {
  const ImageShape shape = samples.shape();
  show(title, samples.values(), {samples.count() * shape.channels, shape.rows, shape.columns});
}

void print(std::string_view name, std::span<const float> values) {
  std::printf("%s:", std::string(name).c_str());
  for (const float value : values) std::printf(" %.4f", value);
  std::puts("\n");
}

Samples from_drawing(std::string_view drawing, ImageShape shape, float background) {
  std::vector<std::string> rows;
  std::istringstream words{std::string(drawing)};
  for (std::string row; words >> row; rows.push_back(row)) {
    if (std::ssize(row) != shape.columns || row.find_first_not_of("#.") != std::string::npos) {
      throw InvalidArgument("'" + row + "' is not a row of " + std::to_string(shape.columns) +
                            " '#' or '.'");
    }
  }
  const std::size_t images = rows.size() / shape.rows;
  std::vector<float> values;
  for (std::size_t image_index = 0; image_index < images; ++image_index) {
    for (std::size_t row = image_index; row < rows.size(); row += images) {
      for (const char character : rows[row]) values.push_back(character == '#' ? 1 : background);
    }
  }
  return {shape, std::move(values)};
}

double compute_max_difference(std::span<const float> a, std::span<const float> b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = std::abs(a[i] - b[i]);
    if (std::isnan(difference) || difference > largest) largest = difference;
  }
  return largest;
}

Dataset downsample(const Dataset& data) {
  if (data.train.shape().channels != 1) throw InvalidArgument("this example needs grey images");
  return {adaptive_average(data.train, kSmall), adaptive_average(data.test, kSmall),
          data.class_names};
}

Model make_template_model(const Dataset& data) {
  const ImageShape shape = data.train.shape();
  return {"conv(" + std::to_string(data.classes()) + "," + std::to_string(shape.rows) + "x" +
              std::to_string(shape.columns) + ",bias=0)",
          shape};
}

}  // namespace example

int main(int count, char** words) {
  if (count > 3 || (count > 1 && words[1][0] == '-')) {
    std::fprintf(stderr, "usage: %s [auto|cuda[:N]|cpu|reference [DATA]]\n", words[0]);
    return 2;
  }
  try {
    // In fp32 every back end prints the same numbers, but for rounding.
    const flashcnn::Execution execution{
        .device = flashcnn::Device::named(count > 1 ? words[1] : "auto"),
        .precision = flashcnn::Precision::fp32};
    std::printf("on %s\n\n", execution.device.name().c_str());
    example::run({execution, count > 2 ? words[2] : "mnist"});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", words[0], error.what());
    return 1;
  }
}
