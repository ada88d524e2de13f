// Learning-rate schedules and the update of one parameter.
#pragma once

#include <cmath>
#include <cstdint>

#include <flashcnn/recipe.hpp>

#include "common/batch.hpp"
#include "common/portable.hpp"

namespace flashcnn {

FLASHCNN_PORTABLE double cos_pi(double x) {
#ifdef __CUDA_ARCH__
  return cospi(x);  // Unlike cos, it needs no stack for argument reduction.
#else
  return std::cos(x * 3.141592653589793);
#endif
}

constexpr double power(double base, std::int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

FLASHCNN_PORTABLE double learning_rate(const StepSchedule& step_schedule, std::int64_t step) {
  const Recipe& recipe = step_schedule.recipe;
  const auto steps = static_cast<double>(step_schedule.steps());
  const auto done = static_cast<double>(step);
  if (recipe.schedule == Schedule::cosine) {
    return recipe.learning_rate * (1 + cos_pi(done / steps)) / 2;
  }
  if (recipe.schedule == Schedule::triangle) {
    // Taken at the middle of the step, so that neither the first nor the last is wasted.
    const double at = (done + 0.5) / steps;
    return recipe.learning_rate *
           (at < recipe.warmup ? at / recipe.warmup : (1 - at) / (1 - recipe.warmup));
  }
  return recipe.learning_rate;
}

// One step's coefficients. SGD keeps its velocity in `first` and leaves `second` alone.
struct UpdateRule {
  bool adaptive;
  float coupled_decay;  // Of the weight, added to the gradient.
  float decay_factor;   // AdamW's factor on the weight.
  float first_decay, first_scale;
  float second_decay, second_scale;
  float second_correction;
  float epsilon;
  float step_size;

  // `Number` is a float, a double or a SIMD vector, for which `square_root` is given.
  template <class Number, class SquareRoot>
  FLASHCNN_PORTABLE void apply(Number gradient, Number& weight, Number& first, Number& second,
                               SquareRoot square_root) const {
    gradient = gradient + weight * coupled_decay;
    first = first * first_decay + gradient * first_scale;
    if (adaptive) {
      second = second * second_decay + gradient * gradient * second_scale;
      weight = weight * decay_factor -
               first * step_size / (square_root(second) * second_correction + epsilon);
    } else {
      weight = weight - first * step_size;
    }
  }

  template <class Real>
  FLASHCNN_PORTABLE void apply(Real gradient, Real& weight, Real& first, Real& second) const {
    apply(gradient, weight, first, second, [](Real x) { return std::sqrt(x); });
  }
};

FLASHCNN_PORTABLE UpdateRule update_rule(const StepSchedule& step_schedule, std::int64_t step) {
  const Recipe& recipe = step_schedule.recipe;
  const double rate = learning_rate(step_schedule, step);
  const bool adaptive = recipe.optimizer != Optimizer::sgd;
  const bool decoupled = recipe.optimizer == Optimizer::adamw;
  const auto narrow = [](double x) { return static_cast<float>(x); };
  return {.adaptive = adaptive,
          .coupled_decay = narrow(decoupled ? 0 : recipe.weight_decay),
          .decay_factor = narrow(decoupled ? 1 - rate * recipe.weight_decay : 1),
          .first_decay = narrow(adaptive ? recipe.beta1 : recipe.momentum),
          .first_scale = narrow(adaptive ? 1 - recipe.beta1 : 1),
          .second_decay = narrow(recipe.beta2),
          .second_scale = narrow(1 - recipe.beta2),
          .second_correction = narrow(1 / std::sqrt(1 - power(recipe.beta2, step + 1))),
          .epsilon = narrow(recipe.epsilon),
          .step_size = narrow(adaptive ? rate / (1 - power(recipe.beta1, step + 1)) : rate)};
}

// Everything that changes from one step to the next.
struct StepPlan {
  Batch batch;
  UpdateRule rule;
};

}  // namespace flashcnn
