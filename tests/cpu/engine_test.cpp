// What the fused engine promises beyond the right answer.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>

#include <array>
#include <cmath>
#include <future>
#include <limits>

#include <flashcnn/error.hpp>

#include "tests/support/training.hpp"

namespace flashcnn::testing {
namespace {

// Large enough to keep many threads busy, with each method of convolution and a short last batch.
TrainingCase busy_case(int batch = 40) {
  TrainingCase run = preset_case("mlp", 1, batch);
  run.model =
      "conv(16,3) relu conv(16,3) relu conv(12,3) relu maxpool(2) dropout(0.2) flatten "
      "dense(200) relu dense(4)";
  run.data = patterned_data({1, 12, 12}, 4, 2 * batch + 3, 90);
  run.recipe.shift = 1;
  return run;
}

TEST(FusedEngine, AnyThreadCountTracksReference) {
  const TrainingCase run = busy_case();
  const Outcome expected = run_case(run, {Device::reference()});
  for (const int threads : {1, 2, 7, 64}) {
    EXPECT_TRUE(tracks(run_case(run, {Device::cpu(threads)}), expected, kFp32RunTolerance))
        << threads;
  }
}

TEST(FusedEngine, ABatchOfManyGroupsMatchesReference) {
  TrainingCase run = preset_case("mlp", 1, 700);
  run.model = "conv(3,3) relu dropout(0.7) flatten dense(100) tanh dense(4)";
  run.data = patterned_data({1, 5, 5}, 4, 750, 700);
  EXPECT_TRUE(tracks(run_case(run, {Device::cpu(2)}), run_case(run, {Device::reference()}),
                     kFp32RunTolerance));
}

TEST(FusedEngine, RepeatsBitForBit) {
  const TrainingCase run = busy_case();
  EXPECT_TRUE(identical(run_case(run, {Device::cpu(5)}), run_case(run, {Device::cpu(5)})));
}

TEST(FusedEngine, GivesTheSameBitsWhenGrantedFewerThreads) {
  const TrainingCase run = busy_case();
  const Outcome expected = run_case(run, {Device::cpu(5)});
  const int levels = omp_get_max_active_levels();
  omp_set_max_active_levels(0);  // Every parallel region now has one thread.
  const Outcome actual = run_case(run, {Device::cpu(5)});
  omp_set_max_active_levels(levels);
  EXPECT_TRUE(identical(actual, expected));
}

TEST(FusedEngine, ResumesBitForBit) {
  TrainingCase run = busy_case();
  run.recipe.optimizer = Optimizer::adam;
  run.recipe.learning_rate = 0.001;
  const Execution execution{Device::cpu(3)};
  Trainer interrupted = run.trainer(execution);
  ASSERT_FALSE(interrupted.fit({.on_progress = [](const Progress&) { return false; }}));
  Trainer resumed = run.trainer(execution);
  resumed.resume(interrupted.checkpoint());
  resumed.fit();
  EXPECT_TRUE(
      identical({{}, resumed.checkpoint(), resumed.test_scores()}, run_case(run, execution)));
}

TEST(FusedEngine, EnginesRunSideBySide) {
  const auto train = [] { return run_case(busy_case(), {Device::cpu(1)}); };
  std::array<std::future<Outcome>, 4> runs;
  for (auto& run : runs) run = std::async(std::launch::async, train);
  const Outcome expected = train();
  for (auto& run : runs) EXPECT_TRUE(identical(run.get(), expected));
}

TEST(FusedEngine, ScoresDoNotDependOnCompanyOrThreads) {
  const TrainingCase run = busy_case();
  const Outcome trained = run_case(run, {Device::cpu(2)});
  Network network(trained.checkpoint, {Device::cpu(3)});
  EXPECT_EQ(network.predict(run.data.test).values, trained.test_scores.values);
  EXPECT_THAT(network.predict(run.data.test.slice(7, 1)).values,
              ::testing::ElementsAreArray(trained.test_scores.row(7)));
}

TEST(FusedEngine, SkippingZerosChangesNoBit) {
  const Model model("dense(130) relu dense(3)", {700, 1, 1});
  const Dataset data = patterned_data(model.input(), 3, 12, 0);
  Network network(Trainer(model, data, {}, {Device::cpu(1)}).checkpoint(), {Device::cpu(1)});
  // In the company of full samples, the last one is multiplied zeros and all.
  std::vector<std::uint8_t> pixels(data.train.pixels().begin(), data.train.pixels().end());
  for (int i = 0; i < 700; ++i) pixels[11 * 700 + i] *= i % 9 == 0 ? 1 : 0;
  const Samples samples(model.input(), pixels);
  const Scores together = network.predict(samples);
  EXPECT_THAT(network.predict(samples.slice(11, 1)).values,
              ::testing::ElementsAreArray(together.row(11)));
}

TEST(FusedEngine, AZeroInputDoesNotHideANanWeight) {
  const Model model("dense(128) dense(1)", {40, 1, 1});
  std::vector<float> weights(model.parameter_count(), 1);
  weights[7] = std::numeric_limits<float>::quiet_NaN();
  const Samples zeros(model.input(), std::vector<float>(40));
  EXPECT_TRUE(std::isnan(Network({model, weights}, {Device::cpu(1)}).predict(zeros).values[0]));
}

TEST(FusedEngine, ANanStaysInItsOwnSample) {
  const Model model("conv(5,3,pad=1) conv(13,3,pad=1) relu maxpool(2) flatten dense(3)", {1, 4, 4});
  Network network({model, std::vector<float>(model.parameter_count(), 0.125F)}, {Device::cpu(1)});
  std::vector<float> image(model.input().size(), 1);
  const Scores clean = network.predict({model.input(), image});
  const Samples ones(model.input(), image);
  image[5] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_THAT(network.predict({model.input(), image}).values, ::testing::Each(::testing::IsNan()));
  EXPECT_EQ(network.predict(ones).values, clean.values);
}

TEST(FusedEngine, LeavesTheCallersDenormalsAlone) {
  run_case(busy_case(), {Device::cpu(2)});
  bool flushed = false;
#pragma omp parallel num_threads(2) reduction(|| : flushed)
  {
    const volatile float min_normal = std::numeric_limits<float>::min();
    flushed = min_normal / 2 == 0;
  }
  EXPECT_FALSE(flushed);
}

TEST(FusedEngine, RejectsAPaddedInputThatItCannotIndex) {
  const Model model("conv(1,1,stride=100000,pad=100000)", {1, 1, 1});
  EXPECT_THROW(Network({model, {1, 1}}, {Device::cpu()}), OutOfMemory);
}

}  // namespace
}  // namespace flashcnn::testing
