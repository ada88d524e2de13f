// The SIMD kernels, as one table of functions per instruction set. The rest of this directory is
// plain C++, compiled once.
//
// Images are stored in HWC order, so that channels fill the lanes. Unless a comment says otherwise,
// a kernel rounds its column count up to whole vectors. The padding lanes hold arbitrary values,
// which never affect another lane.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include <flashcnn/device.hpp>
#include <flashcnn/shape.hpp>

#include "common/optimizer.hpp"
#include "common/random.hpp"
#include "host/cpu/epilogue.hpp"
#include "host/cpu/matrix.hpp"
#include "host/cpu/sparse_rows.hpp"
#include "host/cpu/winograd_tiling.hpp"

namespace flashcnn::cpu {

struct WinogradKernels {
  // `taps` has a row for each tap, which becomes the first row of each plane.
  void (*filters)(Matrix<const float> taps, int columns, Planes planes);
  void (*input)(Matrix<const float> image, int pitch, Tiles, Planes);
  // Supports only 2x2 tiles. Applies the same part of the epilogue as `multiply` or
  // `multiply_and_pool`.
  void (*output)(Planes, Tiles, const float* bias, Epilogue, ConvOutput<float>);
  // The backward passes of the three transforms. They accumulate into arguments named `gradient`.
  void (*filters_backward)(Planes, int columns, Matrix<float> gradient);
  void (*input_backward)(Planes, Tiles, int pitch, Matrix<float> gradient);
  void (*output_backward)(Matrix<const float> windows, Tiles, Planes);
};

struct Kernels {
  std::string_view name;
  int lanes;

  void (*multiply)(const Product&);
  // Every four rows are a pooling window, which becomes one row of `c` and one row of
  // `max_indices`.
  void (*multiply_and_pool)(const Product&, Matrix<float> max_indices);
  void (*add_rows)(Matrix<const float> rows, Extent extent, float* sum);

  std::array<WinogradKernels, kTilings.size()> by_tiling;

  // Applies the part of the epilogue that the GEMM did not, and fills in the background pixels.
  void (*finish_epilogue)(Epilogue, const PixelPartition&, ConvOutput<float>);
  // Backpropagates the output gradient through the epilogue, except for max pooling. Writes one row
  // per foreground pixel, or four with average pooling. The last also receives the background
  // pixels' gradient.
  void (*backpropagate_epilogue)(Epilogue, const PixelPartition&, ConvOutput<const float>,
                                 const float* gradient, float* rows);
  // Writes a row for each of the four windows of each row.
  void (*unpool)(const WindowGradients&, float* unpooled);

  // Both kernels list the nonzero elements, and may write one vector past the end of a list. This
  // one writes one list per row, contiguously. `origins` has one entry per column.
  void (*list_rows)(Matrix<const float> values, Extent extent, const int* origins,
                    const SparseRows&);
  // Writes one list per column, from its start. `origins` has one entry per row plus one vector; an
  // argmax adds at most one of each of `steps` to its origin.
  void (*list_columns)(const WindowGradients&, const int* origins, Extent steps, const SparseRows&);
  // For each nonzero, adds its value times its patch to its list's patch.
  void (*gather_patches)(const SparseRows&, const Patch&, const float* nonzero_patches,
                         float* list_patches);
  // For each nonzero, adds its value times its list's patch to its own patch.
  void (*scatter_patches)(const SparseRows&, const Patch&, const float* list_patches,
                          float* nonzero_patches);

  // For each row, sets the bits in `foreground_mask` of the columns that differ from `background`.
  void (*mark_foreground)(Matrix<const float> plane, Extent extent, float background,
                          const std::uint32_t* column_bits, std::uint32_t* foreground_mask);
  // Partitions the pixels by whether their row and column masks intersect. Returns how many do.
  int (*partition_pixels)(const std::uint32_t* rows, const std::uint32_t* columns, Extent extent,
                          int* intersecting, int* others);

  // Pools one image with `pitch` floats per pixel. If `max_indices` is null, it is average pooling.
  void (*pool)(const Pool2dShape&, int pitch, const float* input, float* output,
               float* max_indices);
  void (*pool_gradient)(const Pool2dShape&, int pitch, const float* output_gradient,
                        const float* max_indices, float* input_gradient);

  // The remaining kernels access exactly the given elements. All but the last two may run in place.
  void (*activate)(Activation, const float* input, float* output, int count);
  void (*activation_gradient)(Activation, const float* output, const float* output_gradient,
                              float* input_gradient, int count);
  void (*dropout)(DropoutMask, const float* input, float* output, int pixels, int pitch);
  void (*scale_pixels)(const SampleArrays& samples, std::ptrdiff_t offset, float* values,
                       int count);
  void (*add)(const float* addend, float* sum, std::ptrdiff_t count);
  void (*update)(UpdateRule, const float* gradient, float* weights, float* first_moment,
                 float* second_moment, std::ptrdiff_t count);
  void (*transpose)(Matrix<const float> from, Extent extent, Matrix<float> to);
  void (*copy)(Matrix<const float> from, Extent extent, Matrix<float> to);

  [[nodiscard]] int padded(int columns) const { return round_up(columns, lanes); }
  [[nodiscard]] int vectors(int columns) const { return ceil_div(columns, lanes); }
  [[nodiscard]] const WinogradKernels& winograd(Tiling tiling) const {
    return by_tiling[std::ranges::find(kTilings, tiling) - kTilings.begin()];
  }
};

// The kernel tables that this processor supports, fastest first.
std::span<const Kernels* const> instruction_sets();

// The table that `device.description` names, or else the fastest.
const Kernels& kernels_for(const Device& device);

}  // namespace flashcnn::cpu
