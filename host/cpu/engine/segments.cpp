#include "host/cpu/engine/segments.hpp"

#include <algorithm>
#include <utility>

namespace flashcnn::cpu {
namespace {

// Every activation is monotonic, so it commutes with max pooling, after which it has fewer
// elements.
std::vector<Layer> with_pooling_first(std::span<const Layer> given) {
  std::vector<Layer> layers(given.begin(), given.end());
  for (std::size_t i = 1; i < layers.size(); ++i) {
    if (layers[i].kind != LayerKind::maxpool || layers[i - 1].activation() == Activation::none)
      continue;
    std::swap(layers[i - 1], layers[i]);
    layers[i].input = layers[i].output = layers[i - 1].output;
  }
  return layers;
}

// `next` is the stage after the convolution's, or that one again if it is the last.
Segment conv_segment(const Stage& stage, const Stage& next) {
  Segment segment{stage, {stage.activation, stage.pooled ? Pooling::max : Pooling::none}};
  segment.stage.activation = Activation::none;
  if (stage.dropout != 0 || !next.pools_alone() || next.head.input != stage.output) return segment;

  const bool max = next.head.kind == LayerKind::maxpool;
  if (stage.pooled || !next.head.pool(1).halves() ||
      (max && stage.activation != Activation::none)) {
    if (max) {
      segment.output_gradient_density =
          Epilogue{next.activation}.gradient_density() *
          std::min(1.0, 1.0 * next.output.size() / stage.output.size());
    }
    return segment;
  }
  segment.stage = next;
  segment.stage.head = stage.head;
  segment.epilogue.pooling = max ? Pooling::max : Pooling::average;
  if (max) segment.epilogue.activation = std::exchange(segment.stage.activation, Activation::none);
  return segment;
}

}  // namespace

std::vector<Segment> build_segments(const Model& model) {
  const std::vector<Layer> layers = with_pooling_first(model.layers());
  const auto count = static_cast<int>(layers.size());
  std::vector<Segment> segments;
  ReceptiveFields fields(model.input());
  for (int first = 0; first < count; first = segments.back().stage.end) {
    const Stage stage = stage_at(layers.data(), count, first);
    const bool conv = stage.head.kind == LayerKind::conv;
    Segment& segment = segments.emplace_back(
        conv ? conv_segment(stage,
                            stage.end < count ? stage_at(layers.data(), count, stage.end) : stage)
             : Segment{stage});
    for (const Layer& layer : std::span(layers).subspan(first, segment.stage.end - first)) {
      fields = fields.after(layer);
      if (conv && fields.known()) segment.fields = fields;
    }
  }
  return segments;
}

}  // namespace flashcnn::cpu
