// A GEMM on the caller's arrays, whatever their layout and alignment.
#pragma once

#include "host/cpu/arena.hpp"
#include "host/cpu/range.hpp"

namespace flashcnn::cpu {

// c = a * b. Reads `a` in place, and packs `b` one block at a time.
class Gemm {
 public:
  struct Shape {
    int rows, columns, depth;
    std::ptrdiff_t a_row_step, a_depth_step;
    bool b_transposed = false;  // Whether it is stored with a row for each column.
  };
  struct Operands {
    const float *a, *b;
    float* c;
    const float* bias = nullptr;
    bool relu = false;
  };

  Gemm(const Shape& shape, const Kernels& kernels, int threads, Arena& arena);
  void operator()(const Operands& operands) const;

 private:
  void multiply_block(const Operands& operands, Range rows, Range columns, Range depth,
                      int shard) const;

  const Kernels& kernels_;
  Shape shape_;
  bool by_rows_;  // Whether the shards divide the rows, or else the columns.
  int shard_count_;
  std::ptrdiff_t pitch_;  // Of a block of `b`.
  const int* a_depth_;
  Matrix<float> blocks_, biases_, edges_;
};

}  // namespace flashcnn::cpu
