#include "host/train/initial_weights.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <numeric>

#include <flashcnn/averages.hpp>

#include "common/random.hpp"
#include "host/core/require.hpp"

namespace flashcnn {
namespace {

void draw_uniform(const Model& model, std::uint64_t seed, std::span<float> weights) {
  const std::uint32_t key = root_key(seed, Purpose::weights);
  for (const Layer& layer : model.layers()) {
    if (!layer.has_weights()) continue;
    const float bound = 1 / std::sqrt(static_cast<float>(layer.fan_in()));
    const int end = layer.offset + layer.parameter_count();
    for (int i = layer.offset; i < end; ++i) weights[i] = (2 * random_unit(key, i) - 1) * bound;
  }
}

void set_class_means(const Model& model, const Samples& train, std::span<float> weights) {
  const Layer& layer = *std::ranges::find_if(model.layers(), &Layer::has_weights);
  const std::size_t size = model.input().size();
  require(layer.parameter_count() == model.parameter_count() &&
              layer.fan_in() == model.input().size() && !train.labels().empty() &&
              layer.output.size() == layer.output.channels &&
              layer.output.channels >= train.classes(),
          "class-mean needs labelled data and a model whose only weights are one whole-image "
          "filter per class, such as logistic");

  const Samples means = class_means(train);
  for (std::size_t start = 0; start < means.values().size(); start += size) {
    const auto mean = means.values().subspan(start, size);
    double energy = 0;
    for (const double x : mean) energy += x * x;
    if (energy == 0) continue;
    std::ranges::transform(mean, &weights[start],
                           [&](double x) { return static_cast<float>(x / std::sqrt(energy)); });
  }
}

// A Gaussian window times a slope, for an edge, or times a cosine, for a bar.
std::vector<double> oriented_filter(Extent window, double angle, bool bar) {
  constexpr double kWidthPerSide = 0.2;
  constexpr double kBarFrequency = 1.6;  // Radians per pixel: a stroke about two pixels wide.
  const double width = kWidthPerSide * std::max({window.rows, window.columns, 5});
  std::vector<double> filter;
  for (int i = 0; i < window.area(); ++i) {
    const auto [row, column] = std::div(i, window.columns);
    const double y = row - (window.rows - 1) / 2.0;
    const double x = column - (window.columns - 1) / 2.0;
    const double across = x * std::cos(angle) + y * std::sin(angle);
    filter.push_back((bar ? std::cos(kBarFrequency * across) : across) *
                     std::exp(-(x * x + y * y) / (2 * width * width)));
  }
  const double mean = std::reduce(filter.begin(), filter.end()) / window.area();
  for (double& weight : filter) weight -= mean;
  return filter;
}

// Half the filters are edges, all round the circle. Half are bars, which repeat after half of it.
void set_oriented_filters(const Layer& layer, std::span<float> weights) {
  require(layer.kind == LayerKind::conv && std::min(layer.window.rows, layer.window.columns) >= 3,
          "edges needs a model whose first weights are a convolution's, at least 3x3");
  const int bars = layer.output.channels / 2;
  const int edges = layer.output.channels - bars;
  float* next = &weights[layer.offset];
  for (int index = 0; index < layer.output.channels; ++index) {
    const bool bar = index >= edges;
    const double half_turns = bar ? static_cast<double>(index - edges) / bars : 2.0 * index / edges;
    const std::vector<double> filter =
        oriented_filter(layer.window, half_turns * std::numbers::pi, bar);
    const double energy = std::inner_product(filter.begin(), filter.end(), filter.begin(), 0.0);
    const double scale = std::sqrt(2 / (energy * layer.input.channels));  // He's mean length.
    for (int channel = 0; channel < layer.input.channels; ++channel) {
      for (const double weight : filter) *next++ = static_cast<float>(weight * scale);
    }
  }
}

void draw_with_edges(const Model& model, std::uint64_t seed, std::span<float> weights) {
  draw_uniform(model, seed, weights);
  for (const Layer& layer : model.layers()) {
    std::ranges::fill(weights.subspan(layer.bias_offset(), layer.bias_count()), 0.0F);
    if (layer.offset + layer.parameter_count() == model.parameter_count()) break;
    const float he_over_uniform = std::sqrt(6.0F);
    for (float& weight : weights.subspan(layer.offset, layer.weight_count()))
      weight *= he_over_uniform;
  }
  set_oriented_filters(*std::ranges::find_if(model.layers(), &Layer::has_weights), weights);
}

}  // namespace

std::vector<float> initial_weights(const Model& model, const Recipe& recipe, const Samples& train) {
  std::vector<float> weights(model.parameter_count());
  if (recipe.init == Init::uniform) draw_uniform(model, recipe.seed, weights);
  if (recipe.init == Init::class_mean) set_class_means(model, train, weights);
  if (recipe.init == Init::edges) draw_with_edges(model, recipe.seed, weights);
  return weights;
}

}  // namespace flashcnn
