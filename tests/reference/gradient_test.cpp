// The reference's gradients are the derivatives of its losses.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/training.hpp"

namespace flashcnn::testing {
namespace {

class FiniteDifferences : public ::testing::TestWithParam<unsigned> {};

TEST_P(FiniteDifferences, BracketEveryGradient) {
  TrainingCase run = random_case(GetParam());
  SCOPED_TRACE(::testing::PrintToString(run));
  // One step that moves nothing: its loss is the function, and its velocity the gradient.
  run.recipe.epochs = 1;
  run.recipe.batch = run.data.train.count();
  run.recipe.optimizer = Optimizer::sgd;
  run.recipe.learning_rate = run.recipe.weight_decay = 0;
  Trainer trainer = run.trainer({Device::reference()});
  trainer.fit();
  const Checkpoint start = trainer.checkpoint();
  const double loss = start.history[0].training.loss;

  const auto slope = [&](int index, float step) {
    std::vector<float> weights = start.weights;
    weights[index] += step;
    trainer.restart(weights);
    trainer.fit();
    return (trainer.history()[0].training.loss - loss) / (weights[index] - start.weights[index]);
  };

  // The loss is rounded to fp32, which the step magnifies. Curvature, or a kink of ReLU or pooling
  // within the step, parts the slopes on the two sides, and the gradient then lies about them.
  constexpr float kStep = 1e-3F;
  const double noise = 4 * 0x1p-24 * std::max(loss, 1.0) / kStep;
  for (const Parameter& parameter : start.model.parameters()) {
    const auto gradients =
        std::span(start.state->first_moment).subspan(parameter.offset, parameter.count);
    const auto steepest =
        std::ranges::max_element(gradients, {}, [](float x) { return std::abs(x); });
    for (const int i : {0, parameter.count - 1, static_cast<int>(steepest - gradients.begin())}) {
      const double left = slope(parameter.offset + i, -kStep);
      const double right = slope(parameter.offset + i, kStep);
      EXPECT_NEAR(gradients[i], (left + right) / 2, std::abs(right - left) + noise)
          << parameter.name << "[" << i << "]";
    }
  }
}

INSTANTIATE_TEST_SUITE_P(RandomModels, FiniteDifferences, ::testing::Range(1U, 25U));

}  // namespace
}  // namespace flashcnn::testing
