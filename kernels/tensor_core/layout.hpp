// How bf16 tensors lie in shared memory for the tensor cores. Plain constexpr data, which the
// layered kernels take as arguments.
//
// The unit is the cell: eight channels of one pixel, 16 bytes, one row of an `ldmatrix`. Since that
// instruction takes an address per row, a window's cells are gathered as they are loaded, and no
// matrix of windows is ever built.
#pragma once

#include <flashcnn/shape.hpp>

#include "common/portable.hpp"
#include "kernels/common/banks.hpp"
#include "kernels/common/divisor.hpp"

namespace flashcnn::cuda::tensor_core {

inline constexpr int kVectorWidth = 8;
inline constexpr int kVectorBytes = 16;
// A tile is 16x16: two cells by 16 rows, or four 2x2 patches of pixels.
inline constexpr int kTileSize = 16;
inline constexpr int kPatchesPerTile = 4;

// Three cells that stand in for data: {1, 0, ...}, then two of zeros.
inline constexpr int kConstantBytes = 3 * kVectorBytes;
inline constexpr int kZeroCell = kVectorBytes;

// An image as cells: [group of channels][row][column]. Channels past the last are zero.
struct Planes {
  int groups = 0;
  int rows = 1;
  int pitch = 1;

  // For reading by patches, `patch_columns` to a row. The eight cells under the upper halves of
  // four consecutive patches then cover all banks, also across the end of a row.
  static constexpr Planes for_patches(int channels, Extent extent, int patch_columns) {
    return {ceil_div(channels, kVectorWidth), extent.rows,
            pad_like(extent.columns, patch_columns, 4)};
  }

  [[nodiscard]] constexpr int cells() const { return groups * rows * pitch; }
  [[nodiscard]] constexpr int bytes() const { return cells() * kVectorBytes; }
  [[nodiscard]] constexpr int offset(int group, int y, int x) const {
    return ((group * rows + y) * pitch + x) * kVectorBytes;
  }
};

// A layer's weights as a matrix with a row per filter and a cell per group of channels and tap.
// One more cell starts with the bias, and meets the constant 1: so the bias needs no code of its
// own, forward or backward. The matrix is padded with zeros to whole tiles.
//
// It is stored in 8x8 blocks, each row by row. `ldmatrix` reads a block, or its transpose, without
// a bank conflict, and a block of the gradient leaves the accumulators in that same order.
struct WeightMatrix {
  int filters = 0;
  int groups = 0;
  Divisor taps = 1;

  [[nodiscard]] constexpr int bias_cell() const { return groups * taps.value(); }
  [[nodiscard]] constexpr int column_tiles() const { return bias_cell() / 2 + 1; }
  [[nodiscard]] constexpr int cells() const { return 2 * column_tiles(); }
  [[nodiscard]] constexpr int row_tiles() const { return ceil_div(filters, kTileSize); }
  [[nodiscard]] constexpr int slots() const {
    return row_tiles() * kTileSize * cells() * kVectorWidth;
  }
  [[nodiscard]] constexpr int bytes() const { return 2 * slots(); }

  [[nodiscard]] constexpr int block_slot(int filter_group, int cell) const {
    return (filter_group * cells() + cell) * kVectorWidth * kVectorWidth;
  }

  // The leading slots, in whose blocks there is some filter.
  [[nodiscard]] constexpr int live_slots() const {
    return block_slot(ceil_div(filters, kVectorWidth), 0);
  }

  // What a slot holds. A slot whose filter or channel does not exist is padding.
  struct Meaning {
    int filter;
    bool is_bias;
    int channel;
    int tap;
  };

  [[nodiscard]] constexpr Meaning meaning(int slot) const {
    const int block = slot / (kVectorWidth * kVectorWidth);
    const int cell = block % cells();
    const auto [group, tap] = taps.divide(cell);
    return {block / cells() * kVectorWidth + slot / kVectorWidth % kVectorWidth,
            cell == bias_cell() && slot % kVectorWidth == 0,
            group * kVectorWidth + slot % kVectorWidth, tap};
  }
};

// The 2x2 patches of outputs to compute, and where their pixels lie in some planes.
struct PatchGrid {
  Planes planes{};
  Extent stride{};  // From one output's cell to the next's.
  int count = 1;
  Divisor columns = 1;

  constexpr PatchGrid() = default;
  constexpr PatchGrid(Planes over, Extent step, Extent patches)
      : planes(over), stride(step), count(patches.area()), columns(patches.columns) {}

  [[nodiscard]] constexpr int tiles() const { return ceil_div(count, kPatchesPerTile); }

  [[nodiscard]] constexpr int offset(int patch, int dy, int dx) const {
    const auto [row, column] = columns.divide(patch);
    return planes.offset(0, (2 * row + dy) * stride.rows, (2 * column + dx) * stride.columns);
  }
};

// A window moving over planes. Its cells are in the order of a `WeightMatrix`'s.
struct Sweep {
  PatchGrid grid{};
  Divisor taps = 1;
  Divisor window_columns = 1;

  constexpr Sweep() = default;
  constexpr Sweep(const PatchGrid& patches, Extent window)
      : grid(patches), taps(window.area()), window_columns(window.columns) {}

  [[nodiscard]] constexpr int cells() const { return grid.planes.groups * taps.value(); }

  [[nodiscard]] constexpr int offset(int cell) const {
    const auto [group, tap] = taps.divide(cell);
    const auto [y, x] = window_columns.divide(tap);
    return grid.planes.offset(group, y, x);
  }
};

}  // namespace flashcnn::cuda::tensor_core
