// The weights of a convolution or, with a 1x1 window, of a dense layer, as kernels read them.
#pragma once

#include <optional>

#include "host/cpu/arena.hpp"
#include "host/cpu/range.hpp"

namespace flashcnn::cpu {

// There are two layouts. "By tap" has one row per tap in PyTorch's order, then a row of biases, and
// one column per filter; weights, gradients and optimizer state use it. "By filter" has one row per
// filter, laid out like the input patch that it covers; the input gradient uses it.
struct FilterLayout {
  const Kernels& kernels;
  int filters;
  int channels;
  Extent window;
  int channel_pitch;  // The input image's channel pitch.

  [[nodiscard]] int taps() const { return channels * window.area(); }
  [[nodiscard]] std::ptrdiff_t tap_pitch() const { return pad_pitch(kernels.padded(filters)); }
  [[nodiscard]] std::ptrdiff_t by_tap_size() const { return (taps() + 1) * tap_pitch(); }
  // One row of a patch.
  [[nodiscard]] int run() const { return kernels.padded(window.columns * channel_pitch); }
  [[nodiscard]] int patch_vectors() const { return window.rows * kernels.vectors(run()); }
  [[nodiscard]] std::ptrdiff_t filter_pitch() const {
    return pad_pitch(std::ptrdiff_t{window.rows} * run());
  }

  [[nodiscard]] Matrix<float> take_by_tap(Arena& arena) const {
    return arena.matrix(taps() + 1, tap_pitch());
  }

  // Convert from and to PyTorch's layout. `bias` may be null.
  void from_torch(const float* weights, const float* bias, Matrix<float> by_tap) const;
  void to_torch(Matrix<const float> by_tap, float* weights, float* bias) const;

  void to_by_filter(Matrix<const float> by_tap, Range channel_range, Matrix<float> by_filter) const;
  void to_by_tap(Matrix<const float> by_filter, Matrix<float> by_tap) const;
};

// The weights by tap, and the copies derived from them.
struct Filters {
  struct Copies {
    bool by_filter = false;
    std::optional<Tiling> winograd{};
    std::optional<Tiling> winograd_by_filter{};  // It needs `by_filter`.
  };

  Filters(const FilterLayout& filter_layout, Copies requested_copies, Arena& arena);

  void load(const float* weights, const float* bias) const;
  // Recomputes the derived copies from `by_tap`. The channel range starts at a vector boundary.
  void refresh(Range channel_range) const;
  [[nodiscard]] const float* bias() const { return by_tap.row(layout.taps()); }

  FilterLayout layout;
  Copies copies;
  Matrix<float> by_tap;
  Matrix<float> by_filter;
  Planes winograd{};            // A row per channel.
  Planes winograd_by_filter{};  // A row per filter.
};

}  // namespace flashcnn::cpu
