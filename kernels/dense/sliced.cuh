// A small matrix product, cut along the summed axis to fill the chip.
// Mapping:  a block per 16x16 tile of the result. Each warp stages its own slices of 32 terms in
//           shared memory, a lane keeps 2x4 sums, and the warps' sums are added in order.
// Gain:     128x120 results are 4 tiles for a tuned SGEMM, each a long chain of loads. Here they
//           are 64 blocks of 8 warps; and bias, ReLU and the bias gradient need no second launch.
// Numerics: fp32.
#pragma once

#include "kernels/common/patch.cuh"
#include "kernels/dense/product.cuh"

namespace flashcnn::cuda::dense::sliced {

inline constexpr int kSide = 16;
inline constexpr int kSlice = kWarpSize;
inline constexpr int kPitch = kSlice + 4;  // Rows are 16 bytes apart in the banks.
inline constexpr int kMaxWarps = 8;

struct alignas(16) WarpTiles {
  float left[kSide][kPitch];
  float right[kSide][kPitch];
};

// A lane's 16 elements of a slice. Lanes run along whichever axis is contiguous: 32 terms of a row,
// or 8 rows of 4 terms, which fill whole sectors and meet distinct banks.
struct Slice {
  float values[kSide];

  __device__ static Extent place(bool k_major, int j) {
    const int lane = lane_index();
    return k_major ? Extent{j % 2 * 8 + lane % 8, j / 2 * 4 + lane / 8} : Extent{j, lane};
  }

  // The row after the operand's last is ones.
  __device__ Slice(const Operand& operand, int first_row, int first_term, int depth) {
#pragma unroll
    for (int j = 0; j < kSide; ++j) {
      const int row = first_row + place(operand.k_major, j).rows;
      const int term = first_term + place(operand.k_major, j).columns;
      values[j] = term >= depth ? 0 : row < operand.count ? operand.at(row, term) : 1;
    }
  }

  __device__ void store(float (&tile)[kSide][kPitch], bool k_major) const {
#pragma unroll
    for (int j = 0; j < kSide; ++j)
      tile[place(k_major, j).rows][place(k_major, j).columns] = values[j];
  }
};

template <bool kLeftKMajor, bool kRightKMajor>
__global__ void __launch_bounds__(kMaxWarps* kWarpSize, 2)
    multiply(Product product, int column_tiles) {
  product.left.k_major = kLeftKMajor;  // Constants, for the compiler's sake.
  product.right.k_major = kRightKMajor;
  const int first_row = blockIdx.x / column_tiles * kSide;
  const int first_column = blockIdx.x % column_tiles * kSide;
  const int warps = blockDim.x / kWarpSize;
  WarpTiles* tiles = shared_memory<WarpTiles>();
  WarpTiles& own = tiles[warp_index()];
  const int row = lane_index() / 4;     // And 8 further.
  const int column = lane_index() % 4;  // And 4, 8 and 12 further.

  float sums[2][4] = {};
  for (int slice = warp_index(); slice < ceil_div(product.depth, kSlice); slice += warps) {
    const Slice left(product.left, first_row, slice * kSlice, product.depth);
    const Slice right(product.right, first_column, slice * kSlice, product.depth);
    left.store(own.left, kLeftKMajor);
    right.store(own.right, kRightKMajor);
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kSlice; k += 4) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        add_dot(sums[i / 4][i % 4], *reinterpret_cast<float4*>(&own.left[row + i / 4 * 8][k]),
                *reinterpret_cast<float4*>(&own.right[column + i % 4 * 4][k]));
      }
    }
    __syncwarp();
  }

#pragma unroll
  for (int i = 0; i < 8; ++i) own.left[row + i / 4 * 8][column + i % 4 * 4] = sums[i / 4][i % 4];
  __syncthreads();
  for (int i = threadIdx.x; i < kSide * kSide; i += blockDim.x) {
    // The two rows of a warp are four apart, and so 16 banks.
    const int y = i / 128 * 8 + i / 16 % 2 * 4 + i / 32 % 4;
    const int x = i % kSide;
    if (first_row + y >= product.left.count || first_column + x >= product.columns()) continue;
    float sum = 0;
    for (int warp = 0; warp < warps; ++warp) sum += tiles[warp].left[y][x];
    product.store(first_row + y, first_column + x, sum);
  }
}

// Over fewer terms, most of a slice is padding.
template <class Op>
bool suits(const DenseShape& shape, const Device&) {
  return product_of(shape, Op{}).depth > kSlice / 2;
}

template <class Op>
void launch(const DenseShape& shape, const Op& op, const Launch& launch) {
  const Product product = product_of(shape, op);
  const int column_tiles = ceil_div(product.columns(), kSide);
  const int warps = lesser(ceil_div(product.depth, kSlice), kMaxWarps);
  enqueue(multiply<std::is_same_v<Op, DenseWeightGradient>, !std::is_same_v<Op, DenseForward>>,
          {ceil_div(product.left.count, kSide) * column_tiles, warps * kWarpSize,
           warps * static_cast<int>(sizeof(WarpTiles))},
          launch, product, column_tiles);
}

}  // namespace flashcnn::cuda::dense::sliced
