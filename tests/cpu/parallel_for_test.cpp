#include "host/core/parallel_for.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>

#include <stdexcept>
#include <vector>

namespace flashcnn {
namespace {

TEST(ParallelFor, VisitsEachIndexOnceOnAtMostTheGivenThreads) {
  for (const int count : {0, 1, 3, 100}) {
    for (const int thread_count : {1, 3, 8}) {
      std::vector<int> visit_counts(count);
      parallel_for(count, thread_count, [&](int index) {
        ++visit_counts[index];
        EXPECT_LT(omp_get_thread_num(), thread_count);
      });
      EXPECT_THAT(visit_counts, ::testing::Each(1));
    }
  }
}

TEST(ParallelFor, RethrowsAnExceptionFromAnotherThread) {
  const auto fail_at_index_1 = [](int index) {
    if (index == 1) throw std::runtime_error("failed");
  };
  EXPECT_THROW(parallel_for(10, 3, fail_at_index_1), std::runtime_error);
}

}  // namespace
}  // namespace flashcnn
