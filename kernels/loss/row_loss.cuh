// A loss and its gradient in one pass over the scores, a warp to a sample.
#pragma once

#include "common/loss.hpp"
#include "kernels/common/launch.cuh"

namespace flashcnn::cuda::loss {

inline constexpr int kRowsPerBlock = 4;

// For one warp. `scores` are the sample's own, which may have just been written.
__device__ inline void write_row(const LossShape& shape, const LossAndGradient& op, int sample,
                                 const float* scores) {
  float* gradient = op.score_gradient + sample * shape.outputs;
  const float loss = sample_loss(WarpReducer{}, shape, scores,
                                 Truth::of(op.labels, op.targets, shape.outputs, sample),
                                 [&](int output, float value) { gradient[output] = value; });
  if (lane_index() == 0) op.losses[sample] = loss;
}

static __global__ void __launch_bounds__(kRowsPerBlock* kWarpSize)
    warp_per_row(LossShape shape, LossAndGradient op) {
  const int sample = blockIdx.x * kRowsPerBlock + warp_index();
  if (sample >= shape.batch) return;
  write_row(shape, op, sample, op.scores + sample * shape.outputs);
}

inline void launch(const LossShape& shape, const LossAndGradient& op, const Launch& launch) {
  enqueue(warp_per_row, {ceil_div(shape.batch, kRowsPerBlock), kRowsPerBlock * kWarpSize}, launch,
          shape, op);
}

constexpr LossAndGradient loss_of(const DenseSoftmax& op) {
  return {op.scores, op.labels, nullptr, op.losses, op.score_gradient};
}

}  // namespace flashcnn::cuda::loss
