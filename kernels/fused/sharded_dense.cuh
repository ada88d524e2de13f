// A dense layer that is too large for every block to read. Called once per step, between two
// barriers, by the compute warps of all the blocks that have samples.
// Mapping:  the blocks exchange activations instead of weights. They store their input vectors,
//           share one split-K GEMM over the whole batch, and load their own images' results.
// Gain:     the weights cross L2 once per 32 samples, instead of once per block.
#pragma once

#include "kernels/fused/arrival_counter.cuh"
#include "kernels/fused/dense.cuh"

namespace flashcnn::cuda::fused {

// y = W x, or dx = W^T dy if `kBackward`.
template <class Net, int kStage, bool kBackward>
class ShardedProduct {
 public:
  __device__ explicit ShardedProduct(const Pass<Net>& pass) : pass_(pass), block_(pass.block) {}

  // Calls `visit(image, vector, sums)` as `DenseTile::for_each_pair` does.
  template <class Visit>
  __device__ __forceinline__ void run(Visit visit) const {
    synchronize_blocks(kBackward ? 2 : 0);
    // A block's warps take consecutive tasks, which share their operands through L1.
    const int sample_count = block_.get_batch_size(pass_.step);
    TaskScheduler(block_.rank * pass_.warps.warp_count + block_.warp,
                  block_.count_shards(pass_.step) * pass_.warps.warp_count)
        .for_each_task(ceil_div(sample_count, kShardedTileSize) * kColumnTasks * kSliceCount,
                       [&](unsigned task) { multiply(task, sample_count); });
    synchronize_blocks(kBackward ? 3 : 1);
    load_results(visit);
  }

 private:
  static constexpr ShardedShape kShape = kLayout<Net>.stages[kStage].get_sharded_shape(kBackward);
  static constexpr unsigned kColumnTasks = kShape.column_tasks;
  static constexpr unsigned kSliceCount = kShape.slice_count;
  static constexpr int kSlicePairs = kColumnTasks * kShardedTileSize / 2;

  __device__ __forceinline__ void synchronize_blocks(int barrier) const {
    constexpr int kBarriersPerStep = kLayout<Net>.stages[kStage].has_input_gradient ? 4 : 2;
    const ArrivalCounter counter(block_.arguments, Counter::get_stage_index(kStage), pass_.warps);
    pass_.warps.synchronize();
    counter.arrive();
    counter.wait(pass_.step * kBarriersPerStep * block_.arguments.shard_count +
                 (barrier + 1) * block_.count_shards(pass_.step));
  }

  __device__ float2* get_partial_pairs(int sample, int slice) const {
    return reinterpret_cast<float2*>(block_.arguments.sharded_products) +
           (static_cast<std::size_t>(sample) * kSliceCount + slice) * kSlicePairs;
  }

  // 32 samples by 32 outputs, over one slice. Plain loads are current after the acquire.
  __device__ __forceinline__ void multiply(unsigned task, int sample_count) const {
    static constexpr StageLayout s = kLayout<Net>.stages[kStage];
    constexpr int kSliceSteps = ceil_div<int>(kShape.step_count, kSliceCount);
    constexpr int kVectorStride = (kBackward ? 1 : s.weights.columns) * kWarpSize;
    constexpr int kStepStride = (kBackward ? s.weights.columns : 1) * kWarpSize;
    constexpr int kVectorCount = kBackward ? s.weights.columns : s.weights.filter_groups;
    const unsigned row_tasks = ceil_div(sample_count, kShardedTileSize);
    const int first_vector = task % kColumnTasks * 4;
    const int slice = task / kColumnTasks / row_tasks;
    const int lane = lane_index();
    const int first_sample = task / kColumnTasks % row_tasks * kShardedTileSize + lane / 4;
    const int first_operand = s.first_operand + (kBackward ? s.weights.columns / 2 : 0);

    float4 sums[2][4] = {};
#pragma unroll 3
    for (int i = 0; i < kSliceSteps; ++i) {
      const int step = min(slice * kSliceSteps + i, kShape.step_count - 1);
      const bool has_step = step == slice * kSliceSteps + i;
      const auto* inputs =
          reinterpret_cast<const Bf16x2*>(block_.get_dense_operands(first_operand + step)) +
          first_sample * kVectorWidth + lane % 4;
      Fragment a[2];
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const int row = j / 4 * kTileSize + j % 2 * 8;
        const bool is_valid = has_step && first_sample + row < sample_count;
        a[j / 4].quadrants[j % 4] = is_valid ? inputs[row * kVectorWidth + j / 2 % 2 * 4] : 0;
      }
      const auto* weights =
          reinterpret_cast<const Bf16x2*>(block_.arguments.weights_bf16 + s.first_packed) +
          (first_vector * kVectorStride + 2 * step * kStepStride + lane);
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        const bool has_vector = kVectorCount % 4 == 0 || first_vector + n < kVectorCount;
        const auto load = [&](int k) {
          const Bf16x2 pair = has_vector ? weights[n * kVectorStride + k * kStepStride] : 0;
          return kBackward ? transpose_matrix(pair) : pair;
        };
        const uint2 b{load(0), load(1)};
        mma(sums[0][n], a[0], b);
        mma(sums[1][n], a[1], b);
      }
    }
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      if (first_sample + 8 * row >= sample_count) continue;
      float2* pairs =
          get_partial_pairs(first_sample + 8 * row, slice) + first_vector * 4 + lane % 4;
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        const float4& tile = sums[row / 2][n];
        pairs[4 * n] = row % 2 == 0 ? float2{tile.x, tile.y} : float2{tile.z, tile.w};
      }
    }
  }

  // A thread has 16 loads in flight: of 16 pairs, or of slices of one that `kSharers` lanes share.
  template <class Visit>
  __device__ __forceinline__ void load_results(Visit visit) const {
    constexpr unsigned kPairCount = DenseTile<Net, kStage, kBackward>::kVectorCount * 4;
    constexpr int kSliceLoads = std::min<int>(kSliceCount, 16);
    constexpr int kSharers = kSliceCount / kSliceLoads;
    constexpr int kWarpPairs = kWarpSize / kSharers;
    constexpr int kPairLoads = 16 / kSliceLoads;
    constexpr unsigned kImageTasks = ceil_div<int>(kPairCount, kWarpPairs * kPairLoads);
    pass_.make_scheduler().for_each_task(pass_.image_count * kImageTasks, [&](unsigned task) {
      const int image = task / kImageTasks;
      const int sharer = lane_index() / kWarpPairs;
      const unsigned first =
          task % kImageTasks * kWarpPairs * kPairLoads + lane_index() % kWarpPairs;
      const float2* pairs =
          get_partial_pairs(pass_.first_index + image, sharer * kSliceLoads) + first;
      float2 sums[kPairLoads] = {};
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        const int offset = i % kPairLoads * kWarpPairs;
        const float2 pair = first + offset < kPairCount
                                ? __ldcg(pairs + offset + i / kPairLoads * kSlicePairs)
                                : float2{};
        sums[i % kPairLoads] = {sums[i % kPairLoads].x + pair.x, sums[i % kPairLoads].y + pair.y};
      }
#pragma unroll
      for (int lane_mask = kWarpPairs; lane_mask < kWarpSize; lane_mask *= 2) {
        sums[0].x += __shfl_xor_sync(kAllLanes, sums[0].x, lane_mask);
        sums[0].y += __shfl_xor_sync(kAllLanes, sums[0].y, lane_mask);
      }
#pragma unroll
      for (int i = 0; i < kPairLoads; ++i) {
        const unsigned pair = first + i * kWarpPairs;
        if (sharer == 0 && pair < kPairCount)
          visit(image, pair / 4, Channels<2>{sums[i].x, sums[i].y});
      }
    });
  }

  const Pass<Net>& pass_;
  const Block<Net>& block_;
};

template <int kStage, class Net>
__device__ __forceinline__ void run_sharded_forward(const Pass<Net>& pass) {
  store_dense_operands<kStage, true, false>(pass);
  ShardedProduct<Net, kStage, false>(pass).run([&](int image, int vector, Channels<2> sums) {
    store_dense_output<kStage>(pass, image, vector, sums);
  });
}

template <int kStage, class Net>
__device__ __forceinline__ void run_sharded_backward(const Pass<Net>& pass) {
  store_dense_operands<kStage, false, true>(pass);
  if constexpr (kLayout<Net>.stages[kStage].has_input_gradient) {
    ShardedProduct<Net, kStage, true>(pass).run([&](int image, int vector, Channels<2> sums) {
      store_dense_input_gradient<kStage>(pass, image, vector, sums);
    });
  }
}

}  // namespace flashcnn::cuda::fused
