// How engines fuse layers: a model is a chain of stages.
#pragma once

#include <flashcnn/layer.hpp>

namespace flashcnn {

// A head, then optionally an activation, 2x2 max pooling and dropout, in that order.
struct Stage {
  Layer head{};  // A conv, dense or pooling layer. Any other kind passes its input on.
  Activation activation = Activation::none;
  bool pooled = false;  // Only after a conv and ReLU.
  float dropout = 0;
  int dropout_layer = 0;
  ImageShape output{};  // Before any flatten, which moves nothing.
  int end = 0;          // The index of the layer after it.

  [[nodiscard]] constexpr bool pools_alone() const {
    return head.kind == LayerKind::maxpool || head.kind == LayerKind::avgpool;
  }
  [[nodiscard]] constexpr bool has_head() const { return head.has_weights() || pools_alone(); }
};

// The longest stage that starts at `layers[first]`.
constexpr Stage stage_at(const Layer* layers, int count, int first) {
  Stage stage{.head = layers[first], .output = layers[first].input, .end = first};
  const auto next_is = [&](LayerKind kind, int ahead = 0) {
    return stage.end + ahead < count && layers[stage.end + ahead].kind == kind;
  };
  const auto next_halves = [&](int ahead) {
    return next_is(LayerKind::maxpool, ahead) && layers[stage.end + ahead].pool(1).halves();
  };
  const auto skip_flattens = [&] {
    while (next_is(LayerKind::flatten)) ++stage.end;
  };

  if (stage.has_head()) stage.output = layers[stage.end++].output;
  // ReLU and max pooling commute, in value and in gradient.
  if (stage.head.kind == LayerKind::conv && ((next_is(LayerKind::relu) && next_halves(1)) ||
                                             (next_halves(0) && next_is(LayerKind::relu, 1)))) {
    stage.activation = Activation::relu;
    stage.pooled = true;
    stage.output = layers[stage.end + 1].output;
    stage.end += 2;
  }
  skip_flattens();
  if (!stage.pooled && stage.end < count && layers[stage.end].activation() != Activation::none) {
    stage.activation = layers[stage.end++].activation();
  }
  skip_flattens();
  if (next_is(LayerKind::dropout)) {
    stage.dropout_layer = stage.end;
    stage.dropout = layers[stage.end++].rate;
  }
  skip_flattens();
  return stage;
}

}  // namespace flashcnn
