#include "host/cpu/phase_scheduler.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <atomic>

#include "host/cpu/range.hpp"

namespace flashcnn::cpu {
namespace {

TEST(PhaseScheduler, EachShareRunsOnceAndSeesThePhaseBefore) {
  constexpr int kShardCount = 9;
  constexpr int kPhases = 300;
  std::vector<std::vector<int>> runs(kPhases, std::vector<int>(kShardCount));
  std::atomic<int> too_early = 0;
  PhaseScheduler(kShardCount).run([&](PhaseScheduler::Worker& worker) {
    for (int phase = 0; phase < kPhases; ++phase) {
      worker.phase([&](int shard) {
        if (phase > 0 && std::ranges::count(runs[phase - 1], 1) != kShardCount) ++too_early;
        ++runs[phase][shard];
      });
    }
  });
  EXPECT_EQ(too_early, 0);
  EXPECT_THAT(runs, ::testing::Each(::testing::Each(1)));
}

TEST(PhaseScheduler, DoesNotWaitForAThreadThatHasNotBegun) {
  constexpr int kPhases = 5;
  std::atomic<bool> finished = false;
  std::atomic<int> done_by_first = 0;
  PhaseScheduler(2).run([&](PhaseScheduler::Worker& worker) {
    const bool first = omp_get_thread_num() == 0;
    if (!first) finished.wait(false);
    for (int phase = 0; phase < kPhases; ++phase) {
      worker.phase([&](int /*shard*/) { done_by_first += first ? 1 : 0; });
    }
    finished = true;
    finished.notify_all();
  });
  EXPECT_EQ(done_by_first, 2 * kPhases);
}

TEST(Shards, AreNoMoreThanThreadsItemsOrWorkAllow) {
  EXPECT_EQ(choose_shard_count(64, 128, 1e7), 64);
  EXPECT_EQ(choose_shard_count(64, 5, 1e7), 5);
  EXPECT_EQ(choose_shard_count(64, 128, 10), 1);
}

TEST(Parts, AreEvenAndCoverEverything) {
  for (int count = 0; count < 70; ++count) {
    for (int parts = 1; parts < 9; ++parts) {
      for (const int grain : {1, 16}) {
        int next = 0;
        for (int index = 0; index < parts; ++index) {
          const Range range = part(count, parts, index, grain);
          ASSERT_EQ(range.first, next);
          ASSERT_LE(range.size(), ceil_div(ceil_div(count, grain), parts) * grain);
          ASSERT_TRUE(range.end % grain == 0 || range.end == count);
          next = range.end;
        }
        ASSERT_EQ(next, count);
      }
    }
  }
}

}  // namespace
}  // namespace flashcnn::cpu
