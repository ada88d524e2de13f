#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

namespace flashcnn {

// Calls `work(index)` for each index in [0, `count`) on up to `thread_count` OpenMP threads,
// without allocating. Thread i starts with index i, which keeps its data in that core's cache from
// one call to the next; later indices go to whichever thread is free. Rethrows the first exception.
template <class Work>
void parallel_for(int count, int thread_count, Work work) {
  thread_count = std::min(thread_count, count);
  if (thread_count <= 1) {
    for (int index = 0; index < count; ++index) work(index);
    return;
  }
  std::atomic<int> next_index = thread_count;
  std::atomic_flag has_failed;
  std::exception_ptr error;
#pragma omp parallel for num_threads(thread_count) schedule(static, 1)
  for (int first_index = 0; first_index < thread_count; ++first_index) {
    try {
      for (int index = first_index; index < count;
           index = count == thread_count ? count : next_index++)
        work(index);
    } catch (...) {
      next_index = count;
      if (!has_failed.test_and_set()) error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace flashcnn
