// Dense + softmax + loss + gradient in one launch, by a team of threads per sample.
// Mapping:  the team shares the inputs. Each member sums its share for 16 classes at once, and the
//           team then adds its members up.
// Gain:     one launch, not three. As a team, a block reduces through CUB and shared memory, and
//           suits a long row; a warp reduces by shuffles, needs no barrier, and suits a short one.
// Numerics: fp32.
#pragma once

#include "kernels/common/block_reducer.cuh"
#include "kernels/common/epilogue.cuh"
#include "kernels/loss/row_loss.cuh"

namespace flashcnn::cuda::loss::team_per_row {

inline constexpr int kThreads = 128;
inline constexpr int kClassesAtOnce = 16;
using Block = BlockReducer<kThreads>;

struct Sums {
  float of[kClassesAtOnce];

  __device__ Sums operator+(Sums other) const {
#pragma unroll
    for (int c = 0; c < kClassesAtOnce; ++c) other.of[c] += of[c];
    return other;
  }
};

// Each returns to member c the total of class c.
__device__ __forceinline__ float own_total(Block, const Sums& sums) {
  return Block::sum(sums).of[Block::rank() % kClassesAtOnce];
}

// Each round, a lane passes on the half of its classes that its partner keeps: 16 shuffles, not 80.
__device__ __forceinline__ float own_total(WarpReducer, Sums sums) {
  const int lane = lane_index();
#pragma unroll
  for (int half = kClassesAtOnce / 2; half > 0; half /= 2) {
    const bool upper = (lane & half) != 0;
#pragma unroll
    for (int c = 0; c < half; ++c) {
      const float kept = upper ? sums.of[c + half] : sums.of[c];
      const float passed = upper ? sums.of[c] : sums.of[c + half];
      sums.of[c] = kept + __shfl_xor_sync(kAllLanes, passed, half);
    }
  }
  return sums.of[0] + __shfl_xor_sync(kAllLanes, sums.of[0], kClassesAtOnce);
}

template <class Reducer>
__global__ void __launch_bounds__(kThreads) classify(DenseSoftmaxShape shape, DenseSoftmax op) {
  const int sample = blockIdx.x * (kThreads / Reducer::kSize) + threadIdx.x / Reducer::kSize;
  if (sample >= shape.batch) return;
  const float* input = op.input + sample * shape.inputs;
  float* scores = op.scores + sample * shape.classes;
  const int rank = Reducer::rank();
  for (int first = 0; first < shape.classes; first += kClassesAtOnce) {
    const int classes = lesser(kClassesAtOnce, shape.classes - first);
    const float* weights = op.weights + first * shape.inputs;
    Sums sums{};
#pragma unroll 2
    for (int k = rank; k < shape.inputs; k += Reducer::kSize) {
      const float x = __ldg(input + k);
#pragma unroll
      for (int c = 0; c < kClassesAtOnce; ++c) {
        if (c < classes) sums.of[c] += x * __ldg(weights + c * shape.inputs + k);
      }
    }
    const float total = own_total(Reducer{}, sums);
    if (rank < classes) scores[first + rank] = total + Epilogue{op.bias}.bias_of(first + rank);
  }
  Reducer::sync();
  if (rank < kWarpSize) write_row(shape.loss(), loss_of(op), sample, scores);
}

template <class Reducer>
void launch(const DenseSoftmaxShape& shape, const DenseSoftmax& op, const Launch& launch) {
  enqueue(classify<Reducer>, {ceil_div(shape.batch, kThreads / Reducer::kSize), kThreads}, launch,
          shape, op);
}

}  // namespace flashcnn::cuda::loss::team_per_row
