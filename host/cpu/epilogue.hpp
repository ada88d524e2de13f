// The activation and pooling that are fused into a convolution, and their tensors.
#pragma once

#include <cstdint>
#include <span>

#include <flashcnn/shape.hpp>

#include "host/cpu/matrix.hpp"

namespace flashcnn::cpu {

// Pooling over 2x2 windows that neither overlap nor overhang.
enum class Pooling : std::uint8_t { none, max, average };

// The operations on a convolution's accumulators. The activation precedes average pooling and
// follows max pooling.
struct Epilogue {
  Activation activation = Activation::none;
  Pooling pooling = Pooling::none;

  // Whether the GEMM applies ReLU in registers.
  [[nodiscard]] bool rectifies() const {
    return activation == Activation::relu && pooling != Pooling::average;
  }
  // Whether the backward pass reads the output.
  [[nodiscard]] bool reads_output() const {
    return activation != Activation::none && pooling != Pooling::average &&
           !(rectifies() && pooling == Pooling::max);
  }
  // The rows per pixel that are saved for the backward pass: the argmax (0 to 3, or `kNoWinner`),
  // or the four averaged values.
  [[nodiscard]] int saved_row_count() const {
    return pooling == Pooling::none ? 0 : pooling == Pooling::max ? 1 : 4;
  }
  // The expected fraction of nonzero window gradients: ReLU passes about half, and max pooling one
  // in four.
  [[nodiscard]] double gradient_density() const {
    return (activation == Activation::relu ? 0.5 : 1) * (pooling == Pooling::max ? 0.25 : 1);
  }
  // The rows per pixel that `backpropagate_epilogue` writes.
  [[nodiscard]] int gradient_rows() const { return pooling == Pooling::average ? 4 : 1; }
};

// A partition of an output's pixel indices. Every background pixel equals the last entry of
// `foreground_pixels`. If there are no background pixels, the indices are in order.
struct PixelPartition {
  std::span<const int> foreground_pixels, background_pixels;

  [[nodiscard]] int count() const { return static_cast<int>(foreground_pixels.size()); }
};

// A convolution's output for one image. `saved` has rows for the foreground pixels only.
template <class T>
struct ConvOutput {
  Matrix<T> pixels;
  T* saved;
};

// The gradient of some windows, one per row. If `max_indices` is set, each row is a pooling window.
struct WindowGradients {
  Matrix<const float> rows;
  int count;
  const float* max_indices = nullptr;
};

}  // namespace flashcnn::cpu
