// The three GEMMs of a dense layer, with one row per sample.
#pragma once

#include "host/cpu/filters.hpp"

namespace flashcnn::cpu {

// A matrix that one of these writes, or that is named `output_gradient`, has rows of whole vectors.
class Dense {
 public:
  // The preferred block of sample or weight rows: a multiple of the tile height and the cache line.
  static constexpr int kBlock = 48;

  // The weight gradient sums over up to `shape.batch` inputs that are `input_pitch` apart.
  Dense(const Kernels& kernels, const DenseShape& shape, std::ptrdiff_t input_pitch, Arena& arena);

  [[nodiscard]] const FilterLayout& layout() const { return layout_; }

  void forward(Matrix<const float> input, int count, const Filters& filters, bool relu,
               Matrix<float> output) const;
  void input_gradient(Matrix<const float> output_gradient, int count, Matrix<const float> by_filter,
                      Matrix<float> result) const;
  // Computes a range of rows of the by-tap gradient. The last row is the bias gradient.
  void weight_gradient(const float* input, Matrix<const float> output_gradient, int count,
                       Range rows, Matrix<float> result) const;

 private:
  FilterLayout layout_;
  const int *counting_, *sample_steps_;
};

}  // namespace flashcnn::cpu
