#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <flashcnn/sweep.hpp>

#include "tests/support/bf16_bounds.hpp"
#include "tests/support/throws.hpp"
#include "tests/support/training.hpp"
#include "tests/train/target.hpp"

namespace flashcnn::testing {
namespace {

class Sweeps : public ::testing::TestWithParam<Target> {
 protected:
  static constexpr int kRuns = 7;  // More than there are processors.
  static constexpr int kDiverging = 2;

  Sweeps() {
    execution.device.processors = std::min(execution.device.processors, 3);
    for (int i = 0; i < kRuns; ++i) {
      recipes.push_back(run.recipe);
      recipes.back().seed = i;
      recipes.back().learning_rate = i == kDiverging ? 1e30 : 0.01 * (i + 1);
    }
  }

  bool sweep_with(const SweepOptions& options) const {
    return sweep(Model(run.model, run.data.train.shape(), 3), run.data, recipes, execution,
                 options);
  }

  Execution execution = GetParam().execution();
  TrainingCase run{kTinyModel,
                   patterned_data({1, 8, 8}, 3, 18, 30),
                   {.epochs = 2,
                    .batch = 4,
                    .optimizer = Optimizer::sgd,
                    .momentum = 0.9,
                    .shift = 1,
                    .validation = 0.25}};
  std::vector<Recipe> recipes;
};

TEST_P(Sweeps, GiveEachRunTheResultOfTrainingItAlone) {
  std::vector<RunResult> results;
  EXPECT_TRUE(
      sweep_with({.on_result = [&](const RunResult& result) { results.push_back(result); }}));
  ASSERT_EQ(results.size(), kRuns);

  Execution alone = execution;
  if (GetParam().backend != Backend::cuda || GetParam().engine == EngineKind::fused)
    alone.device.processors = 1;
  for (const RunResult& result : results) {
    EXPECT_EQ(result.diverged, result.run == kDiverging);
    if (result.diverged) {
      EXPECT_FALSE(result.loss || result.test_accuracy);
      continue;
    }
    run.recipe = recipes.at(result.run);
    const Outcome outcome = run_case(run, alone);
    EXPECT_EQ(result.loss, outcome.checkpoint.history.back().training.loss);
    EXPECT_EQ(result.validation_accuracy, outcome.checkpoint.history.back().validation->accuracy());
    EXPECT_EQ(result.test_accuracy, outcome.test_scores.accuracy(run.data.test));
    EXPECT_TRUE(tracks_in_bf16(outcome, run_case(run, {Device::reference()}))) << result.run;
  }
}

TEST_P(Sweeps, StopWhenAsked) {
  int results = 0;
  EXPECT_FALSE(sweep_with({.on_result = [&](const RunResult&) { ++results; },
                           .keep_going = [&] { return results == 0; }}));
  EXPECT_THAT(results, ::testing::AllOf(::testing::Ge(1), ::testing::Le(3)));
}

TEST_P(Sweeps, RefuseRunsThatCannotShareAnEngine) {
  recipes.back().batch = 5;
  EXPECT_THAT([&] { sweep_with({}); }, throws_with_message("must agree"));
}

FLASHCNN_TEST_ON_EVERY_TARGET(Sweeps);

}  // namespace
}  // namespace flashcnn::testing
