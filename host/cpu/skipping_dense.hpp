// A dense layer that skips the zeros in its inputs and gradients if there are enough, as after a
// dark background, ReLU or dropout. With finite operands the result is bit-identical to that of
// `Dense`, so the choice affects only the time.
#pragma once

#include "host/cpu/dense.hpp"
#include "host/cpu/nonzero_lists.hpp"

namespace flashcnn::cpu {

class SkippingDense {
 public:
  struct Capacity {
    int shard_count;
    int group;  // Samples in a call of `forward` or `input_gradient`.
    int batch;  // Samples in a call of `weight_gradient`, which takes up to `Dense::kBlock` rows.
  };

  SkippingDense(const Dense& dense, Capacity capacity, std::ptrdiff_t gradient_pitch, Arena& arena);

  // These match the functions of `Dense`.
  void forward(Matrix<const float> input, int count, const Filters& filters, bool relu,
               Matrix<float> output, int shard) const;
  void input_gradient(Matrix<const float> output_gradient, int count, Matrix<const float> by_filter,
                      Matrix<float> result, int shard) const;
  void weight_gradient(Matrix<const float> input, Matrix<const float> output_gradient, int count,
                       Range rows, Matrix<float> result, int shard) const;

 private:
  // Whether skipping the zeros of `a` is faster, when each element multiplies `columns` values.
  [[nodiscard]] bool is_skipping_faster(Matrix<const float> a, Extent extent, int columns) const;
  // c += a * b. `b_rows` counts in steps of the pitch of `b`.
  void add_product(Matrix<const float> a, Extent extent, Matrix<const float> b, const int* b_rows,
                   int columns, Matrix<float> c, int shard) const;

  Dense dense_;
  int transposed_pitch_;
  NonzeroLists lists_;
  Matrix<float> transposed_;  // For each shard, a transposed block of the inputs.
  const int *tap_rows_, *filter_rows_, *gradient_rows_;
};

}  // namespace flashcnn::cpu
