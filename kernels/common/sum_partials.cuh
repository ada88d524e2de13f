// The second half of a weight gradient: blocks have each summed over part of the batch, and their
// partial sums are added here in a fixed order. Float atomics would save this launch, but no two
// runs would agree.
#pragma once

#include "kernels/common/launch.cuh"

namespace flashcnn::cuda {

inline constexpr int kSumSlices = 16;

// A block takes 32 columns of [rows, columns], and each of its warps every 16th row.
// `Store` is called with a column and its total.
template <class Store>
__global__ void __launch_bounds__(kSumSlices* kWarpSize)
    sum_partials_kernel(const float* __restrict__ partials, int rows, int columns, Store store) {
  __shared__ float slices[kSumSlices][kWarpSize];
  const int column = blockIdx.x * kWarpSize + lane_index();
  float sum = 0;
  if (column < columns) {
#pragma unroll 8
    for (int row = warp_index(); row < rows; row += kSumSlices) {
      sum += partials[static_cast<std::size_t>(row) * columns + column];
    }
  }
  slices[warp_index()][lane_index()] = sum;
  __syncthreads();
  if (warp_index() != 0 || column >= columns) return;
  for (int slice = 1; slice < kSumSlices; ++slice) sum += slices[slice][lane_index()];
  store(column, sum);
}

template <class Store>
void sum_partials(const float* partials, int rows, int columns, Store store, const Launch& launch) {
  enqueue(sum_partials_kernel<Store>, {ceil_div(columns, kWarpSize), kSumSlices * kWarpSize},
          launch, partials, rows, columns, store);
}

}  // namespace flashcnn::cuda
