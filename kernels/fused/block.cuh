// A thread block's part of the arrays, its groups of warps, and its cycle counters.
#pragma once

#include "kernels/common/memory_order.cuh"
#include "kernels/fused/arguments.hpp"
#include "kernels/fused/planner.hpp"
#include "kernels/tensor_core/instructions.cuh"

namespace flashcnn::cuda::fused {

using namespace tensor_core;

template <int kValue>
struct Index {
  static constexpr int value = kValue;
};

// Calls `visit(Index<i>{})` for i from `kFirst` up or down to `kEnd`, which is excluded.
template <int kFirst, int kEnd, class Visit>
__device__ __forceinline__ void for_each_index(Visit visit) {
  if constexpr (kFirst != kEnd) {
    visit(Index<kFirst>{});
    for_each_index<kFirst + (kFirst < kEnd ? 1 : -1), kEnd>(visit);
  }
}

// Consecutive warps of a block that work together. They use a named barrier of their own.
struct WarpSet {
  int first_warp, warp_count;
  int barrier;
  int warp;  // The caller's, in the block.

  __device__ int thread_count() const { return warp_count * kWarpSize; }
  __device__ int get_thread_index() const { return thread_index() - first_warp * kWarpSize; }
  __device__ int get_warp_index() const { return warp - first_warp; }
  __device__ bool has_this_warp() const { return in_range(get_warp_index(), warp_count); }
  __device__ void synchronize() const { wait_at_barrier(barrier, thread_count()); }
};

// Deals tasks to workers in turn. Each call continues where the last one ended, so several short
// lists of tasks run side by side.
class TaskScheduler {
 public:
  __device__ TaskScheduler(int worker, int worker_count)
      : next_(worker), worker_count_(worker_count) {}

  template <class Visit>
  __device__ __forceinline__ void for_each_task(int task_count, Visit visit) {
#pragma unroll 1
    for (; next_ < task_count; next_ += worker_count_) visit(static_cast<unsigned>(next_));
    next_ -= task_count;
  }

 private:
  int next_, worker_count_;
};

// Adds the cycles between laps to a `Phase`, for the first thread of a `WarpSet` of block 0, if the
// host asked for them.
class Stopwatch {
 public:
  __device__ explicit Stopwatch(unsigned long long* cycles) : cycles_(cycles) {}

  __device__ __forceinline__ void restart() {
    if (cycles_ != nullptr) last_ = clock();
  }

  __device__ __forceinline__ void record_lap(const WarpSet& warps, int phase) {
    if (cycles_ == nullptr) return;
    const unsigned now = clock();
    if (blockIdx.x == 0 && warps.get_thread_index() == 0) atomicAdd(cycles_ + phase, now - last_);
    last_ = now;
  }

  // A lap that ends when the last of the warps has finished.
  __device__ __forceinline__ void record_stage(const WarpSet& warps, int phase) {
    if (cycles_ == nullptr) return;
    warps.synchronize();
    record_lap(warps, phase);
  }

 private:
  unsigned long long* cycles_;
  unsigned last_ = 0;
};

template <class Net>
struct Block {
  const Arguments& arguments;
  int replica = arguments.blocks_per_replica == 1 ? blockIdx.x : 0;
  int rank = blockIdx.x - replica;
  // The shuffle tells the compiler that branches on this never diverge.
  int warp = __shfl_sync(kAllLanes, warp_index(), 0);

  __device__ bool is_training() const { return arguments.plans != nullptr; }
  __device__ WarpSet get_compute_warps() const {
    return {0, kWarpCount - (arguments.specializes_warps ? kExchangeWarpCount : 0), 1, warp};
  }

  __device__ int get_batch_size(int step) const {
    return step + 1 == arguments.step_count ? arguments.last_batch : arguments.loss.batch;
  }
  __device__ int count_shards(int step) const {
    return step + 1 == arguments.step_count ? arguments.last_shard_count : arguments.shard_count;
  }
  // The batch indices that this launch gives the block. The range may be empty.
  __device__ int get_first_index() const {
    return rank * arguments.shard_size + arguments.shard_begin;
  }
  __device__ int get_end_index(int step) const {
    return min(rank * arguments.shard_size + arguments.shard_end, get_batch_size(step));
  }
  __device__ bool has_samples(int step) const {
    return step < arguments.step_count && get_first_index() < get_end_index(step);
  }
  __device__ const StepPlan& get_plan(int step) const {
    return arguments.plans[replica * arguments.step_count + step];
  }

  // The replica's part of an array in packed order.
  template <class T>
  __device__ T* get_packed(T* array) const {
    constexpr std::size_t kCount = kLayout<Net>.packed_count;
    return array + replica * kCount;
  }
  __device__ float* get_accumulated_gradients() const {
    constexpr std::size_t kCount = kLayout<Net>.partial_count;
    return arguments.accumulated_gradients + blockIdx.x * kCount;
  }
  // Those of the replica's block `source`. One update task is `kSourcesPerLoad` strides long.
  __device__ std::uint16_t* get_partial_gradients(unsigned source) const {
    constexpr std::size_t kCount = kLayout<Net>.partial_count * kSourcesPerLoad;
    return arguments.partial_gradients + (replica + source / kSourcesPerLoad) * kCount +
           source % kSourcesPerLoad * kConvUpdateSize;
  }
  __device__ std::uint16_t* get_dense_operands(int tile) const {
    constexpr std::size_t kCount = kLayout<Net>.operand_tile_count;
    return arguments.dense_operands + (replica * kCount + tile) * kTileSize * arguments.loss.batch;
  }
  __device__ SampleResult* get_results() const {
    return arguments.results + static_cast<std::size_t>(replica) * arguments.loss.batch;
  }
};

}  // namespace flashcnn::cuda::fused
