// A warp's matrix products over shared memory, for the layered kernels.
//
// An operand says where a lane's row of a tile is. One loop multiplies any two, so the forward pass
// and both gradients differ only in their operands.
#pragma once

#include "kernels/tensor_core/instructions.cuh"
#include "kernels/tensor_core/layout.hpp"

namespace flashcnn::cuda::tensor_core {

// The row that a lane names: in which half of the result's axis, in which half of the summed axis,
// and which of that quadrant's eight.
struct LaneRow {
  int outer, inner, row;

  __device__ static LaneRow of_left(int lane) { return {lane / 8 % 2, lane / 16, lane % 8}; }
  __device__ static LaneRow of_right(int lane) { return {lane / 16, lane / 8 % 2, lane % 8}; }
};

// Weights, with the filters as the result's rows.
struct FilterRows {
  static constexpr bool kTransposed = false;
  WeightMatrix matrix;
  int start;

  __device__ int tiles() const { return matrix.row_tiles(); }
  __device__ int operator()(int tile, int step, LaneRow lane) const {
    return start + 2 * matrix.block_slot(2 * tile + lane.outer, 2 * step + lane.inner) +
           lane.row * kVectorBytes;
  }
};

// Where the lane's cell of a step lies in a window. A table in shared memory costs less than two
// divisions at run time.
struct TabulatedOffsets {
  int start;

  [[nodiscard]] static constexpr int bytes(const Sweep& sweep) {
    return round_up<int>((sweep.cells() + 2) * sizeof(int), kVectorBytes);
  }
  __device__ void fill(const Sweep& sweep) const {
    for (int cell = thread_index(); cell < sweep.cells() + 2; cell += blockDim.x) {
      shared_memory<int>(start)[cell] = sweep.offset(cell);
    }
  }
  __device__ int operator()(int step, int inner) const {
    return shared_memory<int>(start)[2 * step + inner];
  }
};

// The windows of a tile of patches, as the result's columns.
struct WindowColumns {
  static constexpr bool kTransposed = false;
  Sweep sweep;
  int start;
  int after;  // The two cells that follow a window's own: constants.
  TabulatedOffsets offsets;

  __device__ int tiles() const { return sweep.grid.tiles(); }
  __device__ int operator()(int tile, int step, LaneRow lane) const {
    const int patch = lesser(tile * kPatchesPerTile + lane.row / 2, sweep.grid.count - 1);
    const int own =
        start + sweep.grid.offset(patch, lane.outer, lane.row % 2) + offsets(step, lane.inner);
    const int beyond = 2 * step + lane.inner - sweep.cells();
    return 2 * step + 1 < sweep.cells() || beyond < 0 ? own : after + beyond * kVectorBytes;
  }
};

// An output gradient with the filters as rows, summed over the pixels.
struct GradientRows {
  static constexpr bool kTransposed = true;
  PatchGrid grid;
  int start;
  int zeros;

  __device__ int tiles() const { return ceil_div(grid.planes.groups, 2); }
  __device__ int operator()(int tile, int step, LaneRow lane) const {
    const int patch = step * kPatchesPerTile + lane.row / 2;
    const int group = 2 * tile + lane.outer;
    const int own = start + grid.planes.offset(group, 0, 0) +
                    grid.offset(lesser(patch, grid.count - 1), lane.inner, lane.row % 2);
    return patch < grid.count && group < grid.planes.groups ? own : zeros;
  }
};

// The cells of a window as the result's columns, summed over the pixels.
struct CellColumns {
  static constexpr bool kTransposed = true;
  Sweep sweep;
  int start;
  int after;

  __device__ int tiles() const { return sweep.cells() / 2 + 1; }
  __device__ int operator()(int tile, int step, LaneRow lane) const {
    const int cell = 2 * tile + lane.outer;
    const int patch = lesser(step * kPatchesPerTile + lane.row / 2, sweep.grid.count - 1);
    const int own = start + sweep.offset(cell) + sweep.grid.offset(patch, lane.inner, lane.row % 2);
    return cell < sweep.cells() ? own : after + (cell - sweep.cells()) * kVectorBytes;
  }
};

// A warp's share of a product: kRows x kColumns tiles of sums. Each fragment that it loads serves a
// whole row or column of them, which matters because shared memory, not the tensor core, is the
// limit. Tiles past the edge repeat the last one, and are dropped.
template <int kRows, int kColumns>
class WarpTiles {
 public:
  __device__ WarpTiles(int row_tile, int column_tile)
      : first_row_(row_tile), first_column_(column_tile) {}

  template <class Left, class Right>
  __device__ __forceinline__ void add_product(const Left& left, const Right& right, int first_step,
                                              int steps) {
    const int lane = lane_index();
    const LaneRow left_lane = LaneRow::of_left(lane);
    const LaneRow right_lane = LaneRow::of_right(lane);
    const auto step = [&](int k) {
      int columns[kColumns];  // All before the first load, so that they share what they can.
#pragma unroll
      for (int j = 0; j < kColumns; ++j) {
        columns[j] =
            right(lesser(first_column_ + j, right.tiles() - 1), first_step + k, right_lane);
      }
      Fragment b[kColumns];
#pragma unroll
      for (int j = 0; j < kColumns; ++j) b[j] = load_fragment<Right::kTransposed>(columns[j]);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const int tile = lesser(first_row_ + i, left.tiles() - 1);
        const Fragment a = load_fragment<Left::kTransposed>(left(tile, first_step + k, left_lane));
#pragma unroll
        for (int j = 0; j < kColumns; ++j) {
          mma(sums_[i][j][0], a, {b[j].quadrants[0], b[j].quadrants[1]});
          mma(sums_[i][j][1], a, {b[j].quadrants[2], b[j].quadrants[3]});
        }
      }
    };
    // Unrolling a sum over cells turns its offsets into constants. Those of a sum over pixels
    // depend on the lane, so there it would only fill the instruction cache.
    if constexpr (Right::kTransposed) {
#pragma unroll 2
      for (int k = 0; k < steps; ++k) step(k);
    } else {
#pragma unroll
      for (int k = 0; k < steps; ++k) step(k);
    }
  }

  // After a product with `WindowColumns`, a lane holds whole patches, ready to pool. Calls
  // `emit(row, patch's place, its four sums)` for rows below `rows`.
  template <class Emit>
  __device__ __forceinline__ void for_each_patch(int rows, const PatchGrid& grid, Emit emit) const {
    const int lane = lane_index();
#pragma unroll
    for (int j = 0; j < kColumns; ++j) {
      const int patch = (first_column_ + j) * kPatchesPerTile + lane % 4;
      const auto [y, x] = grid.columns.divide(patch);
#pragma unroll
      for (int i = 0; i < kRows; ++i) {
        const auto& [upper, lower] = sums_[i][j];
        const int row = (first_row_ + i) * kTileSize + lane / 4;
        if (patch >= grid.count) continue;
        if (row < rows) emit(row, Extent{y, x}, float4{upper.x, upper.y, lower.x, lower.y});
        if (row + 8 < rows) emit(row + 8, Extent{y, x}, float4{upper.z, upper.w, lower.z, lower.w});
      }
    }
  }

  // After a product with `CellColumns`, the sums are a weight gradient. Calls `visit(slot, sum,
  // next sum)` for the lane's pairs of slots; a warp's are consecutive. Blocks that hold no filter
  // are left out.
  template <class Visit>
  __device__ __forceinline__ void for_each_slot_pair(const WeightMatrix& matrix, Visit visit) {
    const int lane = lane_index();
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const int group = 2 * (first_row_ + i);
#pragma unroll
      for (int j = 0; j < 2 * kColumns; ++j) {
        const int cell = 2 * first_column_ + j;
        float4& sums = sums_[i][j / 2][j % 2];
        if (cell >= matrix.cells()) continue;
        if (group * kVectorWidth < matrix.filters) {
          visit(matrix.block_slot(group, cell) + 2 * lane, sums.x, sums.y);
        }
        if ((group + 1) * kVectorWidth < matrix.filters) {
          visit(matrix.block_slot(group + 1, cell) + 2 * lane, sums.z, sums.w);
        }
      }
    }
  }

  __device__ __forceinline__ void store_gradient(const WeightMatrix& matrix, float* slots) {
    for_each_slot_pair(matrix, [&](int slot, float first, float second) {
      *reinterpret_cast<float2*>(slots + slot) = {first, second};
    });
  }

 private:
  int first_row_, first_column_;
  float4 sums_[kRows][kColumns][2] = {};
};

// Sets the constant cells at `offset`, in shared memory that has been cleared.
__device__ __forceinline__ void write_constants(int offset) {
  if (thread_index() == 0) store_bf16(offset, 1);
}

}  // namespace flashcnn::cuda::tensor_core
