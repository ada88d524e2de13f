// The sizes and offsets of a convolution of one image.
#pragma once

#include "host/cpu/filters.hpp"
#include "host/cpu/layout.hpp"

namespace flashcnn::cpu {

// the Winograd algorithm needs 3x3 or 5x5 windows at stride 1.
bool winograd_fits(const Conv2dShape& shape);
// Whether the reduction is also long enough, on any processor, to outweigh the time and the
// rounding error of the transforms.
bool is_winograd_preferred(const Conv2dShape& shape);

struct Convolution {
  const Kernels& kernels;
  Conv2dShape shape;  // Its batch is ignored.
  Epilogue epilogue;
  int input_pitch;  // A multiple of the vector width, for the Winograd algorithm or an input
                    // gradient.
  int shard_count;

  // The pitch at which an input that needs no gradient is read fastest.
  static int best_input_pitch(const Kernels& kernels, const Conv2dShape& shape);

  [[nodiscard]] Layout input() const {
    return {{shape.in_channels, shape.input.rows, shape.input.columns}, input_pitch};
  }
  [[nodiscard]] Layout output() const;
  [[nodiscard]] FilterLayout filter_layout() const {
    return {kernels, shape.out_channels, shape.in_channels, shape.window, input_pitch};
  }
  // The outputs to compute, which leave out a row or column that pooling drops.
  [[nodiscard]] Extent computed() const;
  [[nodiscard]] bool pooled() const { return epilogue.pooling != Pooling::none; }
  [[nodiscard]] int windows_per_pixel() const { return pooled() ? 4 : 1; }
  // Windows are numbered by the pixel of the output, and then within it. -1 is none.
  [[nodiscard]] int window_at(Extent coordinates) const;
  [[nodiscard]] Tiling tiling(int tile_size) const { return {shape.window.rows, tile_size}; }
};

// The zero-padded copy of an input, and the offsets of the windows in it.
class PaddedInput {
 public:
  // `extent` covers the outputs whose windows must fit.
  PaddedInput(const Convolution& conv, Extent extent, Arena& arena);

  [[nodiscard]] std::ptrdiff_t row_pitch() const { return row_pitch_; }
  [[nodiscard]] int origin(Extent coordinates) const;
  // The offsets between the origins of vertically and horizontally adjacent windows.
  [[nodiscard]] Extent steps() const;
  // The offset of each tap from its window's origin.
  [[nodiscard]] const int* taps(Arena& arena) const;

  // These two return their argument if it is null or needs no padding.
  [[nodiscard]] const float* around(const float* input, int shard) const;
  // Returns a zeroed padded gradient to accumulate into, which `crop` then copies to `gradient`.
  [[nodiscard]] float* blank(float* gradient, int shard) const;
  void crop(float* gradient, int shard) const;

 private:
  [[nodiscard]] Matrix<float> interior(int shard) const;

  Convolution conv_;
  std::ptrdiff_t row_pitch_;
  int size_;
  bool needed_;
  Matrix<float> images_;
};

// The origins of the first `each` windows of every foreground pixel, plus one vector of slack.
class Origins {
 public:
  Origins(const PaddedInput& padding, const Convolution& conv, int each, Arena& arena);

  [[nodiscard]] const int* of(const PixelPartition& partition, int shard) const;

 private:
  int each_;
  const int* all_;
  Matrix<int> picked_;
};

}  // namespace flashcnn::cpu
