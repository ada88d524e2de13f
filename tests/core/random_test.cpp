#include "common/random.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <climits>
#include <map>
#include <numeric>

#include "common/batch.hpp"
#include "kernels/common/divisor.hpp"

namespace flashcnn {
namespace {

TEST(Random, AShuffleIsAPermutation) {
  for (const int count : {1, 2, 3, 31, 32, 33, 1000, 60'000}) {
    std::vector<int> seen(count);
    for (int i = 0; i < count; ++i) ++seen.at(permuted(count, i, count));
    EXPECT_THAT(seen, ::testing::Each(1)) << count;
  }
}

TEST(Random, EveryOrderOfAFewSamplesIsEquallyLikely) {
  constexpr int kEach = 1000;
  std::map<std::array<int, 4>, int> orders;
  for (int epoch = 0; epoch < 24 * kEach; ++epoch) {
    const std::uint32_t key = subkey(1, epoch);
    ++orders[{permuted(key, 0, 4), permuted(key, 1, 4), permuted(key, 2, 4), permuted(key, 3, 4)}];
  }
  ASSERT_EQ(orders.size(), 24U);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, kEach, 5 * std::sqrt(kEach));
}

TEST(Random, DropoutKeepsItsShareAndItsMean) {
  constexpr int kCount = 100'000;
  const DropoutMask mask(1, 2, 3, 0.25F);
  const DropoutMask next(1, 2, 4, 0.25F);
  double sum = 0;
  int both_dropped = 0;
  for (int i = 0; i < kCount; ++i) {
    sum += mask.factor(i);
    both_dropped += mask.factor(i) == 0 && next.factor(i) == 0 ? 1 : 0;
  }
  EXPECT_NEAR(sum / kCount, 1, 5 * std::sqrt(1 / 3.0 / kCount));
  EXPECT_NEAR(both_dropped, kCount / 16.0, 5 * std::sqrt(kCount / 16.0));
  EXPECT_EQ(DropoutMask(1, 2, 3, 1).factor(0), 0);
}

// Checkpoints resume by these numbers.
TEST(Random, IsFixedForGood) {
  const Batch batch = StepSchedule{{.shift = 2, .seed = 7}, 60'000}.batch(500);
  EXPECT_EQ(batch.sample(3), 29'242);
  EXPECT_EQ(batch.shift(3), (Extent{1, 0}));
  EXPECT_EQ(batch.dropout_key, 788'219'543U);
}

TEST(Batch, ShiftsReachEveryOffsetAndFillWithZeros) {
  const Batch batch = StepSchedule{{.batch = 500, .shift = 1}, 500}.batch(0);
  std::map<std::pair<int, int>, int> offsets;
  for (int slot = 0; slot < batch.size; ++slot) {
    ++offsets[{batch.shift(slot).rows, batch.shift(slot).columns}];
  }
  EXPECT_EQ(offsets.size(), 9U);
  EXPECT_EQ(offsets.begin()->first, std::pair(-1, -1));

  const std::vector<float> values = {1, 2, 3, 4};
  const SampleArrays image{.shape = {1, 2, 2}, .count = 1, .values = values.data()};
  EXPECT_EQ(image.shifted(0, {1, -1}, 0, 1, 0), 2);
  EXPECT_EQ(image.shifted(0, {1, -1}, 0, 0, 0), 0);
  EXPECT_EQ(image.shifted(0, {1, -1}, 0, 1, 1), 0);
}

TEST(Divisor, IsExactOverAllInts) {
  for (const int divisor : {1, 2, 3, 7, 169, 641, 65'537, 1 << 30, INT_MAX - 1, INT_MAX}) {
    for (std::uint32_t i = 0; i < 2000; ++i) {
      const int multiple = random_below(divisor, i, INT_MAX) / divisor * divisor;
      for (const int n : {multiple, std::max(multiple - 1, 0), INT_MAX - static_cast<int>(i)}) {
        ASSERT_EQ(cuda::Divisor(divisor).divide(n).quotient, n / divisor) << n << " / " << divisor;
      }
    }
  }
}

}  // namespace
}  // namespace flashcnn
