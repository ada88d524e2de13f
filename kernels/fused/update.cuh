// The tasks that sum a replica's gradients and update its weights. Each is for one warp, and sums
// in a fixed order, so a result never depends on which block ran first.
//
// What other blocks wrote is read with `__ldcg`, from L2, since an SM's L1 may be stale.
#pragma once

#include "kernels/fused/block.cuh"

namespace flashcnn::cuda::fused {

// `kCount` consecutive packed weights with their moments. They are loaded on construction, so that
// the loads overlap those of the gradient.
template <class Net, int kCount>
class ParameterVector {
 public:
  __device__ ParameterVector(const Block<Net>& block, const UpdateRule& rule, int index)
      : block_(block), index_(index) {
    weights_ = *get_address(block.arguments.weights);
    first_ = *get_address(block.arguments.first_moment);
    if (rule.adaptive) second_ = *get_address(block.arguments.second_moment);
  }

  __device__ __forceinline__ void update(const UpdateRule& rule, const float (&gradients)[kCount]) {
    float* weights = weights_.values;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      rule.apply(gradients[i], weights[i], first_.values[i], second_.values[i]);
    }
    std::uint16_t* rounded = block_.get_packed(block_.arguments.weights_bf16) + index_;
    if constexpr (kCount == 1) {
      *rounded = pack(weights[0], 0);
    } else {
      *reinterpret_cast<uint2*>(rounded) = {pack(weights[0], weights[1]),
                                            pack(weights[2], weights[3])};
    }
    *get_address(block_.arguments.weights) = weights_;
    *get_address(block_.arguments.first_moment) = first_;
    if (rule.adaptive) *get_address(block_.arguments.second_moment) = second_;
  }

 private:
  static_assert(kCount == 1 || kCount == 4);
  struct alignas(kCount * sizeof(float)) Vector {
    float values[kCount];
  };

  __device__ Vector* get_address(float* array) const {
    return reinterpret_cast<Vector*>(block_.get_packed(array) + index_);
  }

  const Block<Net>& block_;
  int index_;
  Vector weights_, first_, second_{};
};

// Updates 32 weights from the partial gradients of `source_count` blocks. Lane 4g + t loads vector
// g % 4 of source t + 4 * (g / 4), and of every eighth source after it; with 128 sources all of its
// loads are in flight at once. A product with a matrix of ones and zeros converts and sums them.
template <int kStage, class Net>
__device__ __forceinline__ void update_conv(const Block<Net>& block, const UpdateRule& rule,
                                            int source_count, int task) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr int kLoadCount = 16;
  constexpr int kLoadStride = kLayout<Net>.partial_count * kSourcesPerLoad / kVectorWidth;
  const int lane = lane_index();
  const int vector = lane / 4 % 4;
  const int lane_source = lane % 4 + lane / 16 * 4;
  // The product leaves lane 4g + t with elements t % 2 + 4 * (t / 2) and that + 2 of its vector.
  const int element = lane % 2 + lane % 4 / 2 * 4 + lane / 16 * 2;
  ParameterVector<Net, 1> parameters(
      block, rule, s.first_packed + task * kConvUpdateSize + vector * kVectorWidth + element);
  const Bf16x2 one = kBf16x2Ones & (lane / 8 % 2 == 0 ? 0xffffU : 0xffff0000U);
  const uint2 selector{lane < 16 ? one : 0, lane < 16 ? 0 : one};

  float4 sums[2] = {};  // Two chains, since each `mma` waits for the one before it.
#pragma unroll 1
  for (int first = 0; first < source_count; first += kLoadCount * kSourcesPerLoad) {
    const auto* partials = reinterpret_cast<const uint4*>(
        block.get_partial_gradients(first + lane_source) +
        (s.first_partial + task * kConvUpdateSize) * kSourcesPerLoad + vector * kVectorWidth);
    uint4 loaded[kLoadCount] = {};
#pragma unroll
    for (int i = 0; i < kLoadCount; ++i) {
      if (i * kSourcesPerLoad < source_count - first - lane_source) {
        loaded[i] = __ldcg(partials + i * kLoadStride);
      }
    }
#pragma unroll
    for (int i = 0; i < kLoadCount; ++i) {
      mma(sums[i % 2], {{loaded[i].x, loaded[i].y, loaded[i].z, loaded[i].w}}, selector);
    }
  }
  const float low = sums[0].x + sums[1].x;
  const float high = sums[0].z + sums[1].z;
  parameters.update(
      rule, {(lane < 16 ? low : high) + __shfl_xor_sync(kAllLanes, lane < 16 ? high : low, 16)});
}

// Sixteen samples of one tile of a dense operand. Lane 4g + t loads elements 2g and 2g + 1 of
// samples t, t + 4, t + 8 and t + 12, which coalesces. An `mma` needs pairs along the samples
// instead; after `regroup`, rows 0 to 7 are the even elements and rows 8 to 15 the odd ones.
struct OperandTile {
  Bf16x2 pairs[4];

  // `lane_pairs` points at the lane's pair of its first sample, of `sample_count` that remain.
  __device__ __forceinline__ void load(const Bf16x2* lane_pairs, int sample_count) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      pairs[i] = 4 * i < sample_count ? __ldcg(lane_pairs + 4 * i * kVectorWidth) : 0;
    }
  }

  __device__ Fragment regroup() const {
    constexpr unsigned kLowHalves = 0x5410;
    constexpr unsigned kHighHalves = 0x7632;
    return {{__byte_perm(pairs[0], pairs[1], kLowHalves),
             __byte_perm(pairs[0], pairs[1], kHighHalves),
             __byte_perm(pairs[2], pairs[3], kLowHalves),
             __byte_perm(pairs[2], pairs[3], kHighHalves)}};
  }
};

// Updates one 16x16 tile. Lane 4g + t ends with inputs 4t to 4t + 3 of units 2g and 2g + 1.
template <int kStage, class Net>
__device__ __forceinline__ void update_dense(const Block<Net>& block, const UpdateRule& rule,
                                             int sample_count, unsigned task) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr unsigned kColumnTiles = s.weights.columns / 2;
  constexpr int kLoadCount = 8;
  const int lane = lane_index();
  const int unit = task / kColumnTiles * kTileSize + lane / 4 * 2;
  const int column = task % kColumnTiles * 2 + lane % 4 / 2;
  const int index = s.first_packed +
                    s.weights.get_matrix_index(unit / kVectorWidth, column) * kMatrixSize +
                    unit % kVectorWidth * kVectorWidth + lane % 2 * 4;
  ParameterVector<Net, 4> upper(block, rule, index);
  ParameterVector<Net, 4> lower(block, rule, index + kVectorWidth);

  const auto get_lane_pairs = [&](int tile) {
    return reinterpret_cast<const Bf16x2*>(block.get_dense_operands(s.first_operand + tile)) +
           lane % 4 * kVectorWidth + lane / 4;
  };
  const Bf16x2* inputs = get_lane_pairs(task % kColumnTiles);
  const Bf16x2* gradients = get_lane_pairs(kColumnTiles + task / kColumnTiles);
  float4 even{};
  float4 odd{};
#pragma unroll 1
  for (int first = 0; first < sample_count; first += kLoadCount * kTileSize) {
    OperandTile left[kLoadCount];
    OperandTile right[kLoadCount];
#pragma unroll
    for (int i = 0; i < kLoadCount; ++i) {
      const int remaining = sample_count - first - lane % 4 - i * kTileSize;
      left[i].load(gradients + i * kTileSize * kVectorWidth, remaining);
      right[i].load(inputs + i * kTileSize * kVectorWidth, remaining);
    }
    gradients += kLoadCount * kTileSize * kVectorWidth;
    inputs += kLoadCount * kTileSize * kVectorWidth;
#pragma unroll
    for (int i = 0; i < kLoadCount; ++i) {
      const Fragment a = left[i].regroup();
      const Fragment b = right[i].regroup();
      mma(even, a, {b.quadrants[0], b.quadrants[2]});
      mma(odd, a, {b.quadrants[1], b.quadrants[3]});
    }
  }
  if (unit < s.weights.filters) upper.update(rule, {even.x, odd.x, even.y, odd.y});
  if (unit + 1 < s.weights.filters) lower.update(rule, {even.z, odd.z, even.w, odd.w});
}

template <class Net>
__device__ __forceinline__ void accumulate_metrics(const Block<Net>& block, int sample_count) {
  double loss = 0;
  int error_count = 0;
#pragma unroll 4
  for (int index = lane_index(); index < sample_count; index += kWarpSize) {
    loss += __ldcg(&block.get_results()[index].loss);
    error_count += __ldcg(&block.get_results()[index].is_misclassified);
  }
  loss = WarpReducer::sum(loss);
  error_count = WarpReducer::sum(error_count);
  if (lane_index() != 0) return;
  block.arguments.metrics[block.replica].loss_sum += loss;
  block.arguments.metrics[block.replica].mistakes += error_count;
}

}  // namespace flashcnn::cuda::fused
