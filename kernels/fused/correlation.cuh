// One warp's tile of a cross-correlation on tensor cores: the forward pass and the input gradient.
// Mapping:  M is 16 patches, with an accumulator tile for each of their four pixels. N is one or
//           two output channel groups, and K is two input channel groups of one tap.
// Gain:     the four pixels share their operands. A k x k window loads (k + 1)^2 input fragments
//           for 4 k^2 multiplications, which keeps shared memory from being the limit.
#pragma once

#include "kernels/fused/patches.cuh"

namespace flashcnn::cuda::fused {

// out[n, p] = sum over c and tap of W[n, c, tap] * in[c, stride * p + tap + origin].
struct CorrelationShape {
  Extent window, stride, origin;
  int input_groups, output_groups;
  // The index of the weight matrix for the first groups and the first tap, and its strides.
  int first_matrix, input_group_stride, output_group_stride;
  Extent tap_stride;
  bool transposes_weights;

  [[nodiscard]] constexpr int groups_per_task() const { return output_groups > 1 ? 2 : 1; }
  [[nodiscard]] constexpr int tasks_per_tile() const { return ceil_div(output_groups, 2); }
};

// `Input` has `get_view()`; `has_row(patch_row)`, which the whole warp agrees on; and
// `load<kGroupCount>(group, patch_row, patch_column)`, which returns `PatchFragments`. Rows and
// columns are relative to the lane's patch.
template <CorrelationShape kShape>
class CorrelationTile {
 public:
  static constexpr int kGroupCount = kShape.groups_per_task();

  // Task `index` in the order [tile][output groups].
  __device__ explicit CorrelationTile(unsigned index)
      : first_patch(index / kShape.tasks_per_tile() * kTileSize),
        first_group(index % kShape.tasks_per_tile() * kGroupCount) {}

  __device__ bool has_group(int n) const {
    return kShape.output_groups % kGroupCount == 0 || first_group + n < kShape.output_groups;
  }
  __device__ SplitIndex<3> get_channel(int n) const {
    return {first_channel.rest, first_group + n};
  }
  // Of the lane's patch in the tile's first or second half.
  __device__ float2 get_sums(int half, int pixel, int n) const {
    const float4& sums = sums_[pixel][n];
    return half == 0 ? float2{sums.x, sums.y} : float2{sums.z, sums.w};
  }

  template <class Input>
  __device__ __forceinline__ void accumulate(const Input& input, int weights_start) {
    constexpr int kEvenGroupCount = kShape.input_groups / 2 * 2;
#pragma unroll kEvenGroupCount == 4 && kShape.window.area() <= 9 ? 2 : 1
    for (int group = 0; group < kEvenGroupCount; group += 2) {
      accumulate_groups<2>(input, weights_start, group);
    }
    if constexpr (kShape.input_groups % 2 != 0) {
      accumulate_groups<1>(input, weights_start, kEvenGroupCount);
    }
  }

  // Calls `visit(half, patch)` for the lane's two patches, if they are among `patch_count`.
  template <class Visit>
  __device__ __forceinline__ void for_each_patch(int patch_count, Visit visit) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int patch = first_patch + 8 * half + lane_index() / 4;
      if (patch < patch_count) visit(half, patch);
    }
  }

  const int first_patch, first_group;
  const SplitIndex<3> first_channel = get_lane_channel(first_group);

 private:
  // Two rows of weight fragments stay in registers, so a wide window is taken in chunks.
  static constexpr int kChunkColumns =
      ceil_div(kShape.window.columns, ceil_div(kShape.window.columns, 5));

  template <int kDepth, class Input>
  __device__ __forceinline__ void accumulate_groups(const Input& input, int weights_start,
                                                    int group) {
    // Matrix m of a weight fragment is input group m % kDepth of output group m / kDepth.
    const int matrix = lane_index() / 8;
    int output_group = first_group + matrix / kDepth % kGroupCount;
    if (kShape.output_groups % kGroupCount != 0) {
      output_group = min(output_group, kShape.output_groups - 1);
    }
    const int weights =
        weights_start + lane_index() % 8 * kVectorBytes +
        kMatrixBytes * (kShape.first_matrix + output_group * kShape.output_group_stride +
                        (group + matrix % kDepth) * kShape.input_group_stride);
    for_each_index<0, ceil_div(kShape.window.columns, kChunkColumns)>([&](auto chunk) {
      constexpr int kFirst = decltype(chunk)::value * kChunkColumns;
      constexpr int kColumns = std::min(kShape.window.columns - kFirst, +kChunkColumns);
      accumulate_chunk<kDepth, kFirst, kColumns>(input, weights, group);
    });
  }

  template <int kDepth, int kFirstColumn, int kColumns, class Input>
  __device__ __forceinline__ void accumulate_chunk(const Input& input, int weights, int group) {
    constexpr int kRows = kShape.window.rows;
    constexpr Extent kStride = kShape.stride;
    const auto load_weights = [&](int ty, int tx) {
      return load_fragment<kShape.transposes_weights, kDepth * kGroupCount>(
          weights + kMatrixBytes * (ty * kShape.tap_stride.rows +
                                    (kFirstColumn + tx) * kShape.tap_stride.columns));
    };
    constexpr int kOffsetCount = count_window_offsets(kColumns, kStride.columns);
    decltype(input.template load<kDepth>(0, 0, 0)) patches[kOffsetCount];  // Of one row.
    Fragment taps[2][kColumns] = {};  // The tap row that pixel row dy multiplies by input row u.
#pragma unroll
    for (int row_index = 0; row_index < count_window_offsets(kRows, kStride.rows); ++row_index) {
      const int u = get_window_offset(row_index, kRows, kStride.rows);
#pragma unroll
      for (int tx = 0; tx < kColumns; ++tx) {
        if (u >= kStride.rows) {
          taps[1][tx] = kStride.rows == 1 ? taps[0][tx] : load_weights(u - kStride.rows, tx);
        }
        if (u < kRows) taps[0][tx] = load_weights(u, tx);
      }
      const int y = u + kShape.origin.rows;
      if (!input.has_row(y >> 1)) continue;
#pragma unroll
      for (int column_index = 0; column_index < kOffsetCount; ++column_index) {
        const int v = get_window_offset(column_index, kColumns, kStride.columns);
        const int x = kFirstColumn + v + kShape.origin.columns;
        // With stride 1, a patch that is loaded serves all four of its pixels.
        const bool has_unit_stride = kStride.area() == 1;
        if (has_unit_stride && column_index > 0 && x % 2 != 0) {
          patches[column_index] = patches[column_index - 1];
        } else if (!has_unit_stride || row_index == 0 || y % 2 == 0) {
          patches[column_index] = input.template load<kDepth>(group, y >> 1, x >> 1);
        }
        const Fragment pixels = patches[column_index].get_pixel(input.get_view(), y & 1, x & 1);
#pragma unroll
        for (int pixel = 0; pixel < 4; ++pixel) {
          const int tx = v - pixel % 2 * kStride.columns;
          if (in_range(u - pixel / 2 * kStride.rows, kRows) && in_range(tx, kColumns)) {
            multiply<kDepth>(sums_[pixel], pixels, taps[pixel / 2][tx]);
          }
        }
      }
    }
  }

  template <int kDepth>
  __device__ __forceinline__ static void multiply(float4 (&sums)[kGroupCount], const Fragment& a,
                                                  const Fragment& b) {
#pragma unroll
    for (int n = 0; n < kGroupCount; ++n) {
      if constexpr (kDepth == 2) {
        mma(sums[n], a, {b.quadrants[2 * n], b.quadrants[2 * n + 1]});
      } else {
        mma_k8(sums[n], {a.quadrants[0], a.quadrants[1]}, b.quadrants[n]);
      }
    }
  }

  float4 sums_[4][kGroupCount] = {};
};

}  // namespace flashcnn::cuda::fused
