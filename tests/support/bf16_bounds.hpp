// How far a bf16 run may stray. u is bf16's unit roundoff, and n the number of layers with weights
// or a window, each of which rounds its operands.
#pragma once

#include <algorithm>
#include <cmath>

#include "tests/support/training.hpp"

namespace flashcnn::testing {

inline constexpr double kBf16Roundoff = 0x1p-8;

// From the rounded reference, element by element, as a share of the largest. Sums in another order
// now and then round a number to its other neighbour, which is 2u away.
inline constexpr double kSameRoundingTolerance = 2 * kBf16Roundoff;

// From the plain reference, as the norm of the error in the weights' change over the change's norm.
//
// A gradient has passed at most 2n products with two rounded operands each: 4nu. And an activation
// is off by up to e = 2nu of its size, so about that share of ReLUs and pooling windows decide the
// other way. Each such flip adds or removes a whole term among terms of random sign: sqrt(e).
inline ::testing::AssertionResult tracks_in_bf16(const Outcome& actual, const Outcome& expected) {
  const auto layers = expected.checkpoint.model.layers();
  const auto rounds = [](const Layer& layer) {
    return layer.has_weights() || layer.window.area() > 1;
  };
  const auto decides = [](const Layer& layer) {
    return layer.kind == LayerKind::relu || layer.kind == LayerKind::maxpool;
  };
  const double activation_error =
      2 * kBf16Roundoff * static_cast<double>(std::ranges::count_if(layers, rounds));
  const double bound = 2 * activation_error +
                       (std::ranges::any_of(layers, decides) ? std::sqrt(activation_error) : 0);

  double error = 0;
  double change = 0;
  for (std::size_t i = 0; i < expected.initial_weights.size(); ++i) {
    error = std::hypot(error, actual.checkpoint.weights[i] - expected.checkpoint.weights[i]);
    change = std::hypot(change, expected.checkpoint.weights[i] - expected.initial_weights[i]);
  }
  if (!(error <= bound * change)) {
    return ::testing::AssertionFailure()
           << "the weights are off by " << error / change << " of their change, not " << bound;
  }
  const double loss = actual.checkpoint.history.back().training.loss;
  const double wanted = expected.checkpoint.history.back().training.loss;
  if (std::abs(loss - wanted) <= activation_error * wanted) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "the loss is " << loss << ", not " << wanted;
}

}  // namespace flashcnn::testing
