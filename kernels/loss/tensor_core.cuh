// Dense + softmax + loss + gradient in one launch, on tensor cores.
// Mapping:  a block per eight samples. Its warps share the inputs and load fragments straight from
//           global memory; their sums meet in shared memory, and then each warp takes a sample.
// Gain:     the other fused variants read every weight once per sample; this, once per eight.
// Numerics: bf16 operands; fp32 sums, bias and softmax.
#pragma once

#include "kernels/common/epilogue.cuh"
#include "kernels/loss/row_loss.cuh"
#include "kernels/tensor_core/instructions.cuh"

namespace flashcnn::cuda::loss::on_tensor_cores {

inline constexpr int kSamples = 8;
inline constexpr int kClassesAtOnce = 16;
inline constexpr int kWarps = kSamples;

// Terms 4t to 4t + 3 of a row, as lane 4g + t's share of a fragment. The instruction would have it
// hold 2t, 2t + 1, 2t + 8 and 2t + 9; but any order of terms does, if both operands have it.
template <bool kVectors>
__device__ __forceinline__ uint2 load_four(const float* matrix, int rows, int depth, int row,
                                           int k) {
  float4 four{};
  if (row < rows && k < depth) {
    const float* at = matrix + row * depth + k;
    if constexpr (kVectors) {
      four = __ldg(reinterpret_cast<const float4*>(at));
    } else {
      four = {__ldg(at), k + 1 < depth ? __ldg(at + 1) : 0, k + 2 < depth ? __ldg(at + 2) : 0,
              k + 3 < depth ? __ldg(at + 3) : 0};
    }
  }
  return {tensor_core::pack(four.x, four.y), tensor_core::pack(four.z, four.w)};
}

template <bool kVectors>
__global__ void __launch_bounds__(kWarps* kWarpSize)
    classify(DenseSoftmaxShape shape, DenseSoftmax op) {
  __shared__ float4 partials[kWarps][kWarpSize];
  const int lane = lane_index();
  const int first_sample = blockIdx.x * kSamples;
  for (int first = 0; first < shape.classes; first += kClassesAtOnce) {
    float4 sums{};
#pragma unroll 4
    for (int step = warp_index(); step < ceil_div(shape.inputs, 16); step += kWarps) {
      const int k = 16 * step + lane % 4 * 4;
      const auto four = [&](const float* matrix, int rows, int row) {
        return load_four<kVectors>(matrix, rows, shape.inputs, row + lane / 4, k);
      };
      const uint2 upper = four(op.weights, shape.classes, first);
      const uint2 lower = four(op.weights, shape.classes, first + 8);
      tensor_core::mma(sums, {{upper.x, lower.x, upper.y, lower.y}},
                       four(op.input, shape.batch, first_sample));
    }
    partials[warp_index()][lane] = sums;
    __syncthreads();
    // Thread i adds up float i of the warps' partial sums.
    if (const int i = threadIdx.x; i < kClassesAtOnce * kSamples) {
      const int label = first + i / 16 + i / 2 % 2 * 8;
      const int sample = first_sample + i / 4 % 4 * 2 + i % 2;
      float total = 0;
      for (const auto& partial : partials) total += reinterpret_cast<const float*>(partial)[i];
      if (label < shape.classes && sample < shape.batch) {
        op.scores[sample * shape.classes + label] = total + Epilogue{op.bias}.bias_of(label);
      }
    }
    __syncthreads();
  }
  const int sample = first_sample + warp_index();
  if (sample >= shape.batch) return;
  write_row(shape.loss(), loss_of(op), sample, op.scores + sample * shape.classes);
}

inline void launch(const DenseSoftmaxShape& shape, const DenseSoftmax& op, const Launch& launch) {
  const bool vectors = shape.inputs % 4 == 0 && aligned_to(sizeof(float4), op.input, op.weights);
  enqueue(vectors ? classify<true> : classify<false>,
          {ceil_div(shape.batch, kSamples), kWarps * kWarpSize}, launch, shape, op);
}

}  // namespace flashcnn::cuda::loss::on_tensor_cores
