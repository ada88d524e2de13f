// The losses of one sample, and the class that its scores name.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include <flashcnn/shape.hpp>

#include "common/activation.hpp"
#include "common/portable.hpp"

namespace flashcnn {

// What one sample's outputs should be: a row of targets or, if that is null, a label.
struct Truth {
  const float* targets;
  int label;

  // Row `sample` of whichever array is not null.
  static constexpr Truth of(const std::int32_t* labels, const float* targets, int outputs,
                            int sample) {
    if (labels != nullptr) return {nullptr, labels[sample]};
    return {targets + static_cast<std::size_t>(sample) * outputs, 0};
  }

  [[nodiscard]] constexpr float target(const LossShape& shape, int output) const {
    const int wanted = shape.outputs == 1 ? 1 : output;
    const float hard = targets != nullptr ? targets[output] : label == wanted ? 1.0F : 0.0F;
    return hard * (1 - shape.label_smoothing) +
           shape.label_smoothing / static_cast<float>(greater(shape.outputs, 2));
  }
};

// A reducer shares the outputs of one sample, and every member gets the result of a reduction.
// This is the reducer of one; kernels use a warp.
struct SerialReducer {
  static constexpr int kSize = 1;
  static constexpr int rank() { return 0; }
  static constexpr float sum(float x) { return x; }
  static constexpr float max(float x) { return x; }
};

// Returns the sample's loss, and calls `emit(output, gradient)` with the gradient of the batch's
// mean loss. A member reads only its own scores, and none after emitting for it.
template <class Reducer, class Emit>
FLASHCNN_PORTABLE float sample_loss(Reducer reducer, const LossShape& shape, const float* scores,
                                    Truth truth, Emit emit) {
  const float per_sample = 1 / static_cast<float>(shape.batch);
  float loss = 0;
  if (shape.loss == Loss::softmax) {
    float peak = -3.4028235e38F;
    for (int i = reducer.rank(); i < shape.outputs; i += Reducer::kSize)
      peak = greater(peak, scores[i]);
    peak = reducer.max(peak);
    float total = 0;
    float mass = 0;
    for (int i = reducer.rank(); i < shape.outputs; i += Reducer::kSize) {
      total += std::exp(scores[i] - peak);
      mass += truth.target(shape, i);
    }
    const float log_total = std::log(reducer.sum(total));
    mass = reducer.sum(mass);
    for (int i = reducer.rank(); i < shape.outputs; i += Reducer::kSize) {
      const float log_probability = scores[i] - peak - log_total;
      const float target = truth.target(shape, i);
      if (target != 0) loss -= target * log_probability;
      emit(i, (mass * std::exp(log_probability) - target) * per_sample);
    }
    return reducer.sum(loss);
  }
  const float per_output = 1 / static_cast<float>(shape.outputs);
  for (int i = reducer.rank(); i < shape.outputs; i += Reducer::kSize) {
    const float score = scores[i];
    const float target = truth.target(shape, i);
    if (shape.loss == Loss::sigmoid) {
      loss += relu(score) - score * target + std::log1p(std::exp(-std::fabs(score)));
      emit(i, (sigmoid(score) - target) * per_output * per_sample);
    } else {
      loss += (score - target) * (score - target);
      emit(i, 2 * (score - target) * per_output * per_sample);
    }
  }
  return reducer.sum(loss) * per_output;
}

// The first of the highest scores. A single output says whether the class is 1.
constexpr int predicted_class(const float* scores, int outputs, Loss loss) {
  if (outputs == 1) return scores[0] > (loss == Loss::mse ? 0.5F : 0.0F) ? 1 : 0;
  int best = 0;
  for (int i = 1; i < outputs; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  return best;
}

}  // namespace flashcnn
