// The synchronisation between the blocks of a replica.
#pragma once

#include "kernels/fused/block.cuh"

namespace flashcnn::cuda::fused {

// One thread's release and acquire stand for its whole `WarpSet`: the caller's barrier before
// `arrive`, and the barrier in `wait`, carry the order to and from the other threads.
class ArrivalCounter {
 public:
  __device__ ArrivalCounter(const Arguments& arguments, int index, const WarpSet& warps)
      : arguments_(arguments), count_(&arguments.counters[index].count), warps_(warps) {}

  __device__ __forceinline__ void arrive() const {
    if (warps_.get_thread_index() == 0) increment_with_release(count_);
  }

  // Spins until the count reaches `expected`. No block can arrive for round n + 1 before all have
  // arrived for round n, so one monotonic counter is enough. The timeout counts polls and not time,
  // so it does not expire while the process is descheduled.
  __device__ __forceinline__ void wait(unsigned expected) const {
    if (warps_.get_thread_index() == 0) {
      for (unsigned poll_count = 0; load_with_acquire(count_) < expected; ++poll_count) {
        if (poll_count == arguments_.max_poll_count) atomicOr(count_, Counter::kTimedOut);
      }
    }
    __syncwarp();
    warps_.synchronize();
  }

 private:
  const Arguments& arguments_;
  unsigned* count_;
  WarpSet warps_;
};

}  // namespace flashcnn::cuda::fused
