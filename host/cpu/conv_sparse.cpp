// The filter gradient is computed from a list of nonzero windows per filter. For the input
// gradient, the same lists scatter each filter's patch, which costs one store per multiply-add. If
// a window is nonzero for many filters, it is cheaper to also list the nonzeros per window and
// store each sum once.
#include <algorithm>

#include "host/cpu/conv_methods.hpp"

namespace flashcnn::cpu {
namespace {

// Long enough that a filter has several nonzeros per load, and short enough that the input rows
// stay in the cache.
int band_rows(const Convolution& conv) {
  constexpr int kCachedFloats = 6 << 10;
  const int windows_per_row = conv.windows_per_pixel() / conv.epilogue.gradient_rows();
  const int fitting = kCachedFloats / windows_per_row / conv.input_pitch;
  return std::min(conv.output().pixels() * conv.epilogue.gradient_rows(),
                  std::clamp(fitting, 48, 256));
}

bool lists_windows(const Convolution& conv, double density) {
  constexpr int kMinNonzeros = 6;
  return conv.epilogue.pooling != Pooling::max && density * conv.shape.out_channels >= kMinNonzeros;
}

}  // namespace

double SparseBackward::cycles(const Convolution& conv, BackwardLoad load) {
  constexpr double kToList = 7;    // Per vector.
  constexpr double kPerList = 25;  // Per block of the patch, for the mispredicted loop exit.
  constexpr double kToGather = 0.8;
  constexpr double kToScatter = 1.3;
  const FilterLayout layout = conv.filter_layout();
  const double windows = conv.computed().area();
  const double nonzeros = load.density * windows * layout.filters;
  const double vectors = std::max(layout.patch_vectors(), 5);  // Fewer are latency-bound.
  const double per_list = kPerList * ceil_div(layout.patch_vectors(), 12);
  const int rows = conv.output().pixels() * conv.epilogue.gradient_rows();
  const double listing = kToList * rows * conv.kernels.vectors(layout.filters);
  const double by_filter = per_list * layout.filters * ceil_div(rows, band_rows(conv));
  const double for_filters = listing + by_filter + kToGather * nonzeros * vectors;
  if (!load.input_gradient) return for_filters;
  return for_filters + (lists_windows(conv, load.density)
                            ? listing + per_list * windows + kToGather * nonzeros * vectors
                            : by_filter + kToScatter * nonzeros * vectors);
}

SparseBackward::SparseBackward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena,
                               double density)
    : ImageBackward(conv, fields, Rows::pooled, arena),
      band_(band_rows(conv)),
      origins_(padding(), conv, conv.epilogue.gradient_rows(), arena),
      filter_rows_(arena.steps(conv.shape.out_channels, conv.filter_layout().filter_pitch())),
      lists_windows_(lists_windows(conv, density)),
      lists_(conv.kernels, {conv.shape.out_channels, band_}, conv.shard_count, arena),
      by_filter_(arena.private_rows(
          conv.shard_count, conv.shape.out_channels * conv.filter_layout().filter_pitch())) {}

Matrix<float> SparseBackward::by_filter(int shard) const {
  return {by_filter_.row(shard), conv().filter_layout().filter_pitch()};
}

void SparseBackward::begin(int shard) const {
  std::fill_n(bias_gradient(shard), conv().output().pitch, 0.0F);
  std::fill_n(by_filter_.row(shard), by_filter_.pitch, 0.0F);
}

void SparseBackward::finish(int shard) const {
  conv().filter_layout().to_by_tap(by_filter(shard), gradient(shard));
}

void SparseBackward::run_one(const ConvImage& image, const Filters& filters, int shard) const {
  const Kernels& kernels = conv().kernels;
  const FilterLayout& layout = filters.layout;
  const PixelPartition pixels = partition(image, shard);
  const WindowGradients all = window_gradients(image, pixels, shard);
  const int* all_origins = origins_.of(pixels, shard);
  const float* input = padding().around(image.input, shard);
  float* input_gradient = gradient_padding().blank(image.input_gradient, shard);
  const int run = layout.run();
  const Patch filter_patch{
      layout.window.rows, run, padding().row_pitch(), run, {layout.filter_pitch()}};

  for_each_chunk({0, all.count}, band_, [&](Range rows) {
    const WindowGradients band{
        all.rows.from(rows.first), rows.size(),
        all.max_indices != nullptr ? all.max_indices + rows.first * all.rows.pitch : nullptr};
    const int* origins = all_origins + rows.first;
    const SparseRows nonzeros =
        lists_.list_columns(band, layout.filters, origins, padding().steps(), shard);
    if (input != nullptr)
      kernels.gather_patches(nonzeros, filter_patch, input, by_filter_.row(shard));
    if (input_gradient == nullptr) return;
    if (!lists_windows_) {
      return kernels.scatter_patches(nonzeros, filter_patch, filters.by_filter.data,
                                     input_gradient);
    }
    kernels.gather_patches(
        lists_.list_rows(band.rows, {band.count, layout.filters}, filter_rows_, shard),
        {layout.window.rows, run, run, padding().row_pitch(), {.table = origins}},
        filters.by_filter.data, input_gradient);
  });
  gradient_padding().crop(image.input_gradient, shard);
}

}  // namespace flashcnn::cpu
