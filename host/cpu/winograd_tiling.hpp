// The tile sizes and operand layout of Winograd convolution.
#pragma once

#include <array>
#include <span>

#include "host/cpu/matrix.hpp"

namespace flashcnn::cpu {

// F(`tile_size` x `tile_size`, `taps` x `taps`): square output tiles and square kernels.
struct Tiling {
  int taps = 0;
  int tile_size = 0;

  [[nodiscard]] constexpr int points() const { return taps + tile_size - 1; }
  // The number of GEMMs that the convolution becomes.
  [[nodiscard]] constexpr int planes() const { return points() * points(); }
  constexpr bool operator==(const Tiling&) const = default;
};

inline constexpr std::array<Tiling, 4> kTilings = {{{3, 2}, {3, 4}, {5, 2}, {5, 4}}};

// One matrix per GEMM, with one row per tile or per channel.
struct Planes {
  Matrix<float> first;
  std::ptrdiff_t stride;

  [[nodiscard]] Matrix<float> operator[](int plane) const {
    return {first.data + plane * stride, first.pitch};
  }
  [[nodiscard]] Planes from(std::ptrdiff_t first_row, std::ptrdiff_t first_column = 0) const {
    return {first.from(first_row, first_column), stride};
  }
};

// A subset of an output's tiles. The two tables cover all its tiles.
struct Tiles {
  std::span<const int> numbers;
  const int* origins;  // Offsets in the input.
  const int* windows;  // The row of each output of each tile, or -1 where the tile overhangs.

  [[nodiscard]] int count() const { return static_cast<int>(numbers.size()); }
};

}  // namespace flashcnn::cpu
