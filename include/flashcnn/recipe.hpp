// How a model is trained. Plain data: kernels read it too.
#pragma once

#include <cstdint>

#include <flashcnn/shape.hpp>

namespace flashcnn {

/// As in `torch.optim`. Weight decay is added to the gradient, except by `adamw`.
enum class Optimizer : std::uint8_t { sgd, adam, adamw };

/// The learning rate at each step of the whole run. `triangle` rises to it over the warm-up and
/// falls linearly towards zero; `cosine` is PyTorch's `CosineAnnealingLR`.
enum class Schedule : std::uint8_t { constant, triangle, cosine };

/// The first weights.
enum class Init : std::uint8_t {
  uniform,  ///< PyTorch's default: weights and biases within 1 / sqrt(fan in) of zero.
  zeros,
  class_mean,  ///< For a single linear layer: each class's mean sample, scaled to unit length.
  /// The first convolution starts as detectors of edges and bars at evenly spread angles, from a
  /// formula. Hidden layers get He's uniform weights, the last layer `uniform`'s, and biases zero.
  edges,
};

/// `validate` in model.hpp checks the ranges.
struct Recipe {
  int epochs = 1;   ///< May be 0.
  int batch = 128;  ///< The last batch of an epoch may be short.
  Loss loss = Loss::softmax;
  double label_smoothing = 0;
  Optimizer optimizer = Optimizer::adam;
  double learning_rate = 0.001;  ///< At the schedule's peak.
  double momentum = 0;           ///< For `sgd`.
  double beta1 = 0.9;            ///< For `adam` and `adamw`, as are `beta2` and `epsilon`.
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;  ///< Whatever the optimizer. PyTorch's `AdamW` defaults to 0.01.
  Schedule schedule = Schedule::constant;
  double warmup = 0.15;   ///< The share of all steps over which `triangle` rises.
  int shift = 0;          ///< Each training image moves by up to this many pixels along each axis.
  double validation = 0;  ///< The share of the training samples to hold out; the same for any seed.
  bool shuffle = true;    ///< Anew for each epoch.
  Init init = Init::uniform;
  std::uint64_t seed = 0;  ///< Of the weights, the order, shifts and dropout.

  constexpr bool operator==(const Recipe&) const = default;
};

}  // namespace flashcnn
