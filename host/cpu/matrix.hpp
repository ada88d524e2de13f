// Strided matrix views, and the arguments of a GEMM.
#pragma once

#include <cstddef>

namespace flashcnn::cpu {

template <class T>
struct Matrix {
  T* data = nullptr;
  std::ptrdiff_t pitch = 0;

  [[nodiscard]] T* row(std::ptrdiff_t index) const { return data + index * pitch; }
  [[nodiscard]] Matrix from(std::ptrdiff_t first_row, std::ptrdiff_t first_column = 0) const {
    return {row(first_row) + first_column, pitch};
  }
  operator Matrix<const T>() const { return {data, pitch}; }  // NOLINT(*-explicit-*)
};

// Row offsets: `step` times the row index, or times the row's entry in `table`.
struct Offsets {
  std::ptrdiff_t step = 1;
  const int* table = nullptr;

  std::ptrdiff_t operator[](int row) const { return (table != nullptr ? table[row] : row) * step; }
};

// A strided batch of GEMMs: their count, and each operand's stride.
struct Series {
  int count = 1;
  std::ptrdiff_t a = 0, b = 0, c = 0;
};

// c[i][j] = bias[j] + the sum over k of a[a_rows[i] + a_depth[k]] * b[k][j]. With window origins
// for `a_rows` and window taps for `a_depth` this is a convolution that copies no patches.
struct Product {
  int rows;
  int columns;
  int depth;
  const float* a;
  Offsets a_rows;
  const int* a_depth;
  Matrix<const float> b;
  float* c;
  Offsets c_rows;
  const float* bias = nullptr;
  bool accumulate = false;  // Adds to `c`, whose rows may then overlap.
  bool relu = false;
  Series series{};
};

// The maximum GEMM depth that is accumulated in registers. A panel of this depth fits in L1.
inline constexpr int kSlabDepth = 320;

}  // namespace flashcnn::cpu
