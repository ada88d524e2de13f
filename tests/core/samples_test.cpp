#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>

#include <flashcnn/averages.hpp>
#include <flashcnn/dataset.hpp>
#include <flashcnn/network.hpp>

#include "tests/support/throws.hpp"

namespace flashcnn::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::Pair;

TEST(Samples, SlicesAndSelectsAllItsColumns) {
  const Samples samples({2, 1, 1}, std::vector<std::uint8_t>{0, 255, 51, 102, 4, 5}, {2, 0, 1});
  EXPECT_THAT(samples.input(0), ElementsAre(0, 1));
  EXPECT_THAT(samples.slice(1, 9).labels(), ElementsAre(0, 1));
  EXPECT_THAT(samples.select(std::array{2, 0}).pixels(), ElementsAre(4, 5, 0, 255));
  EXPECT_EQ(samples.classes(), 3);
}

TEST(Samples, HoldsOutARandomShareOfSortedData) {
  std::vector<float> values(1000);
  std::iota(values.begin(), values.end(), 0.0F);
  std::vector<std::int32_t> labels(1000, 1);
  std::fill_n(labels.begin(), 500, 0);
  const auto [rest, held] = Samples({}, values, labels).split(0.2, 1);
  ASSERT_EQ(held.count(), 200);
  EXPECT_NEAR(std::ranges::count(held.labels(), 1), 100, 25);
  std::vector<float> together;
  std::ranges::merge(rest.values(), held.values(), std::back_inserter(together));
  EXPECT_EQ(together, values);
}

Samples numbered(int count) {
  std::vector<float> values(2 * count);
  std::iota(values.begin(), values.end(), 0.0F);
  return Samples::with_targets({2, 1, 1}, values, {values.begin(), values.begin() + count});
}

TEST(Samples, SplitsInPlaceWhatNothingElseShares) {
  const Samples shared = numbered(60).slice(10, 40);
  const auto [expected_rest, expected_held] = shared.split(0.25, 1);

  Samples whole = numbered(60);
  const float* array = whole.values().data();
  Samples alone = std::exchange(whole, {}).slice(10, 40);
  const auto [rest, held] = std::move(alone).split(0.25, 1);
  EXPECT_EQ(rest.values().data(), array);
  EXPECT_THAT(rest.values(), ElementsAreArray(expected_rest.values()));
  EXPECT_THAT(rest.targets(), ElementsAreArray(expected_rest.targets()));
  EXPECT_THAT(held.values(), ElementsAreArray(expected_held.values()));
}

TEST(Samples, ASplitLeavesCopiesAsTheyWere) {
  const Samples original = numbered(40);
  EXPECT_EQ(Samples(original).split(0.25, 1).first.count(), 30);
  const Samples fresh = numbered(40);
  EXPECT_THAT(original.values(), ElementsAreArray(fresh.values()));
  EXPECT_THAT(original.targets(), ElementsAreArray(fresh.targets()));
}

TEST(Samples, RefusesArraysThatDisagree) {
  const std::vector<float> six(6);
  EXPECT_THAT([&] { return Samples({4, 1, 1}, six); }, throws_with_message("whole number"));
  EXPECT_THAT([&] { return Samples({3, 1, 1}, six, {1}); },
              throws_with_message("1 labels for 2 samples"));
  EXPECT_THAT([&] { return Samples({3, 1, 1}, six, {1, -1}); }, throws_with_message("-1"));
  EXPECT_THAT([&] { return Samples::with_targets({3, 1, 1}, six, {1, 2, 3}); },
              throws_with_message("targets"));
}

TEST(Averages, AClassWithoutSamplesHasAMeanOfZero) {
  const Samples samples({}, std::vector<float>{1, 5, 2}, {0, 2, 0});
  EXPECT_THAT(class_means(samples).values(), ElementsAre(1.5, 0, 5));
  EXPECT_THAT([&] { return class_means(samples.with_labels({})); },
              throws_with_message("labelled"));
}

TEST(Averages, AdaptiveWindowsOverlapAndKeepChannelsAndTargets) {
  const Samples samples = Samples::with_targets({2, 1, 3}, {0, 2, 4, 10, 20, 40}, {7});
  const Samples averaged = adaptive_average(samples, {1, 2});
  EXPECT_THAT(averaged.values(), ElementsAre(1, 3, 15, 30));
  EXPECT_THAT(averaged.targets(), ElementsAre(7));
}

TEST(Scores, RanksAndTalliesClasses) {
  const Scores scores{.outputs = 3, .values = {1, 1, 2, 5, 0, 3}};
  EXPECT_THAT(scores.ranking(0, 9), ElementsAre(2, 0, 1));
  EXPECT_THAT(scores.ranking(1, 2), ElementsAre(0, 2));
  EXPECT_THAT((Scores{.loss = Loss::sigmoid, .values = {3}}.ranking(0, 2)), ElementsAre(1, 0));
  const ClassTally last = scores.tally({{}, std::vector<float>(2), {2, 2}}).back();
  EXPECT_THAT(last.taken_for, ElementsAre(Pair(0, 1), Pair(2, 1)));
  EXPECT_EQ(last.right, 1);
}

}  // namespace
}  // namespace flashcnn::testing
