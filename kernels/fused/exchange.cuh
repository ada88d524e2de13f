// The gradient exchange of one bucket: a reduce-scatter through L2, the update, and an all-gather.
// The rest of the kernel only reports what it has finished, and waits for the weights.
//
// With several blocks, each bucket has exchange warps of its own. A bucket's round trip then
// overlaps the backward pass of the earlier layers and their next forward pass, and compute warps
// never wait for a fence:
//
//   compute:   store gradients | earlier layers' backward | gather | their forward | forward
//   exchange:                  | arrive, wait | update | arrive, wait | copy weights |
#pragma once

#include "kernels/fused/arrival_counter.cuh"
#include "kernels/fused/update.cuh"

namespace flashcnn::cuda::fused {

template <class Net, int kBucket>
class BucketExchange {
  static constexpr int kFirstStage = kLayout<Net>.buckets[kBucket].first_stage;
  static constexpr int kEndStage = kLayout<Net>.buckets[kBucket].end_stage;

 public:
  // Whether an input gradient still reads the weights after the bucket's gradients are stored.
  static constexpr bool kReleasesWeightsLater = kLayout<Net>.stages[kFirstStage].is_conv() &&
                                                kLayout<Net>.stages[kFirstStage].has_input_gradient;

  __device__ explicit BucketExchange(const Block<Net>& block) : block_(block) {}

  // These three are for the compute warps, once in each step in which the block has samples.
  // The first is also a barrier among them.
  __device__ __forceinline__ void wait_for_weights() const {
    if (!is_specialized()) return block_.get_compute_warps().synchronize();
    wait_at_barrier(kWeightsLoaded, kHandshakeThreadCount);
  }
  __device__ __forceinline__ void report_gradients_stored() const { report(kGradientsStored); }
  __device__ __forceinline__ void report_weights_released() const { report(kWeightsReleased); }

  // For every warp, before each step and after the last. Applies the gradients of `step - 1`, and
  // loads the weights for `step`.
  __device__ __forceinline__ void advance_to(int step, Stopwatch& stopwatch) const {
    const WarpSet warps = get_warps();
    if (!warps.has_this_warp()) return;
    if (step > 0) update_weights(warps, step - 1, stopwatch);
    if (!block_.has_samples(step)) return;
    if (is_specialized()) get_weights_counter().wait(step * count_owners());
    stopwatch.record_lap(warps, Phase::get_index(Phase::await_weights, kBucket));
    for_each_index<kFirstStage, kEndStage>(
        [&](auto stage) { fetch_weights<decltype(stage)::value>(warps); });
    commit_copies();
    wait_for_copies();
    if (is_specialized()) arrive_at_barrier(kWeightsLoaded, kHandshakeThreadCount);
    stopwatch.record_lap(warps, Phase::get_index(Phase::fetch, kBucket));
  }

 private:
  // Named barriers. 0 is the block's, and 1 the compute warps'.
  static constexpr int kExchangeBarrier = 2 + 4 * kBucket;
  static constexpr int kGradientsStored = kExchangeBarrier + 1;
  static constexpr int kWeightsReleased = kExchangeBarrier + 2;
  static constexpr int kWeightsLoaded = kExchangeBarrier + 3;
  static constexpr int kComputeWarpCount = kWarpCount - kExchangeWarpCount;
  static constexpr int kHandshakeThreadCount =
      (kComputeWarpCount + kLayout<Net>.buckets[kBucket].warp_count) * kWarpSize;
  // The last bucket has one more task, for the metrics.
  static constexpr bool kHasMetrics = kBucket + 1 == kLayout<Net>.bucket_count;
  static constexpr int kTaskCount = kLayout<Net>.buckets[kBucket].task_count + kHasMetrics;

  __device__ bool is_specialized() const { return block_.arguments.specializes_warps; }
  __device__ ArrivalCounter get_gradients_counter() const {
    return {block_.arguments, Counter::get_gradients_index(kBucket), get_warps()};
  }
  __device__ ArrivalCounter get_weights_counter() const {
    return {block_.arguments, Counter::get_weights_index(kBucket), get_warps()};
  }
  // The blocks that have an update task.
  __device__ int count_owners() const {
    return min(block_.arguments.blocks_per_replica, kTaskCount);
  }

  __device__ WarpSet get_warps() const {
    constexpr Bucket kSelf = kLayout<Net>.buckets[kBucket];
    if (!is_specialized()) return block_.get_compute_warps();
    return {kComputeWarpCount + kSelf.first_warp, kSelf.warp_count, kExchangeBarrier, block_.warp};
  }

  __device__ __forceinline__ void report(int barrier) const {
    if (is_specialized() && block_.arguments.updates_weights) {
      arrive_at_barrier(barrier, kHandshakeThreadCount);
    }
  }

  __device__ __forceinline__ void update_weights(const WarpSet& warps, int step,
                                                 Stopwatch& stopwatch) const {
    const Arguments& arguments = block_.arguments;
    const UpdateRule rule = block_.get_plan(step).rule;
    const int sample_count = block_.get_batch_size(step);
    const int source_count = block_.count_shards(step);
    // Only a launch's last step may have fewer sources. If earlier launches stored the gradients,
    // there is nothing to wait for.
    const int expected = arguments.shard_begin == arguments.shard_end
                             ? 0
                             : step * arguments.shard_count + source_count;
    const bool has_handshake = is_specialized() && block_.has_samples(step);
    if (has_handshake) {
      wait_at_barrier(kGradientsStored, kHandshakeThreadCount);
      get_gradients_counter().arrive();
    }
    stopwatch.restart();

    if (block_.rank < count_owners()) {
      if (is_specialized()) get_gradients_counter().wait(expected);
      stopwatch.record_lap(warps, Phase::get_index(Phase::await_gradients, kBucket));
      // Consecutive tasks go to different blocks, which spreads the loads over all SMs.
      TaskScheduler scheduler(warps.get_warp_index() * arguments.blocks_per_replica + block_.rank,
                              warps.warp_count * arguments.blocks_per_replica);
      for_each_index<kFirstStage, kEndStage>([&](auto stage) {
        constexpr int kStage = decltype(stage)::value;
        static constexpr StageLayout s = kLayout<Net>.stages[kStage];
        scheduler.for_each_task(s.update_task_count(), [&](unsigned task) {
          if constexpr (s.is_conv()) update_conv<kStage>(block_, rule, source_count, task);
          if constexpr (s.is_dense()) update_dense<kStage>(block_, rule, sample_count, task);
        });
      });
      if constexpr (kHasMetrics)
        scheduler.for_each_task(1, [&](unsigned) { accumulate_metrics(block_, sample_count); });
      warps.synchronize();
      stopwatch.record_lap(warps, Phase::get_index(Phase::update, kBucket));
      if (is_specialized()) get_weights_counter().arrive();
    }
    if (kReleasesWeightsLater && has_handshake) {
      wait_at_barrier(kWeightsReleased, kHandshakeThreadCount);
    }
  }

  // Starts copying a stage's bf16 weights to shared memory. Rows without a filter stay zero there.
  template <int kStage>
  __device__ __forceinline__ void fetch_weights(const WarpSet& warps) const {
    static constexpr StageLayout s = kLayout<Net>.stages[kStage];
    if constexpr (s.stage.head.has_weights()) {
      const int start =
          s.is_conv() ? 2 * s.first_partial : block_.arguments.shared_memory.weight_starts[kStage];
      if (start < 0) return;
      const auto* rows = reinterpret_cast<const uint4*>(
          block_.get_packed(block_.arguments.weights_bf16) + s.first_packed);
      // Whole chunks need no test per copy. In the rest, a thread has one row of each matrix.
      constexpr int kChunkRows = 8 * kWarpSize;
      constexpr int kGroupRows = s.weights.columns * kVectorWidth;
      constexpr int kChunkCount = s.weights.filters / kVectorWidth * kGroupRows / kChunkRows;
      const int lane = lane_index();
      TaskScheduler(warps.get_warp_index(), warps.warp_count)
          .for_each_task(kChunkCount, [&](int chunk) {
            const int first = chunk * kChunkRows + lane;
#pragma unroll
            for (int i = 0; i < kChunkRows; i += kWarpSize) {
              copy_async(start + first * kVectorBytes + i * kVectorBytes, rows + first + i);
            }
          });
      const int end =
          (s.weights.filters + kVectorWidth - 1 - lane % kVectorWidth) / kVectorWidth * kGroupRows;
#pragma unroll 2
      for (int row = kChunkCount * kChunkRows + warps.get_thread_index(); row < end;
           row += warps.thread_count()) {
        copy_async(start + row * kVectorBytes, rows + row);
      }
    }
  }

  const Block<Net>& block_;
};

}  // namespace flashcnn::cuda::fused
