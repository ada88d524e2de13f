#include "host/cpu/conv_geometry.hpp"

#include <algorithm>
#include <cstring>

namespace flashcnn::cpu {

bool winograd_fits(const Conv2dShape& shape) {
  return (shape.window == Extent{3, 3} || shape.window == Extent{5, 5}) &&
         shape.stride == Extent{1, 1};
}

bool is_winograd_preferred(const Conv2dShape& shape) {
  constexpr int kMinTerms = 12;
  return winograd_fits(shape) &&
         std::min({shape.in_channels, shape.out_channels, shape.output().area()}) >= kMinTerms;
}

int Convolution::best_input_pitch(const Kernels& kernels, const Conv2dShape& shape) {
  const bool packed = shape.in_channels < kernels.lanes && !is_winograd_preferred(shape);
  return packed ? shape.in_channels : kernels.padded(shape.in_channels);
}

Layout Convolution::output() const {
  const Extent extent = pooled() ? shape.pooled() : shape.output();
  return Layout::padded(kernels, {shape.out_channels, extent.rows, extent.columns});
}

Extent Convolution::computed() const {
  return pooled() ? Extent{2 * shape.pooled().rows, 2 * shape.pooled().columns} : shape.output();
}

int Convolution::window_at(Extent coordinates) const {
  const auto [y, x] = coordinates;
  const auto [rows, columns] = computed();
  if (y >= rows || x >= columns) return -1;
  return pooled() ? (y / 2 * columns + x / 2 * 2 + y % 2) * 2 + x % 2 : y * columns + x;
}

PaddedInput::PaddedInput(const Convolution& conv, Extent extent, Arena& arena) : conv_(conv) {
  const Conv2dShape& shape = conv.shape;
  const auto get_padded_size = [&](int Extent::* axis) {
    return std::max(shape.pad.*axis + shape.input.*axis,
                    (extent.*axis - 1) * shape.stride.*axis + shape.window.*axis);
  };
  const Extent padded_extent{get_padded_size(&Extent::rows), get_padded_size(&Extent::columns)};
  row_pitch_ = check_int_range(std::int64_t{padded_extent.columns} * conv.input_pitch);
  size_ = check_int_range(padded_extent.rows * row_pitch_);
  needed_ = padded_extent != shape.input;
  if (needed_) images_ = arena.private_rows(conv.shard_count, size_);
}

Extent PaddedInput::steps() const {
  // The stride may exceed the padded input if there is only one window along that axis.
  const auto step = [&](int stride, std::ptrdiff_t pitch) {
    return static_cast<int>(std::min<std::ptrdiff_t>(stride * pitch, size_));
  };
  return {step(conv_.shape.stride.rows, row_pitch_),
          step(conv_.shape.stride.columns, conv_.input_pitch)};
}

int PaddedInput::origin(Extent coordinates) const {
  return coordinates.rows * steps().rows + coordinates.columns * steps().columns;
}

const int* PaddedInput::taps(Arena& arena) const {
  const Extent window = conv_.shape.window;
  return arena.table(conv_.shape.filter_size(), [&](int i) {
    const int y = i / window.columns % window.rows;
    return y * static_cast<int>(row_pitch_) + i % window.columns * conv_.input_pitch +
           i / window.area();
  });
}

Matrix<float> PaddedInput::interior(int shard) const {
  const Extent pad = conv_.shape.pad;
  return Matrix<float>{images_.row(shard), row_pitch_}.from(
      pad.rows, std::ptrdiff_t{pad.columns} * conv_.input_pitch);
}

const float* PaddedInput::around(const float* input, int shard) const {
  if (!needed_ || input == nullptr) return input;
  const int width = conv_.shape.input.columns * conv_.input_pitch;
  conv_.kernels.copy({input, width}, {conv_.shape.input.rows, width}, interior(shard));
  return images_.row(shard);
}

float* PaddedInput::blank(float* gradient, int shard) const {
  if (gradient == nullptr) return nullptr;
  float* padded_extent = needed_ ? images_.row(shard) : gradient;
  std::fill_n(padded_extent, size_, 0.0F);
  return padded_extent;
}

void PaddedInput::crop(float* gradient, int shard) const {
  if (!needed_ || gradient == nullptr) return;
  const int width = conv_.shape.input.columns * conv_.input_pitch;
  conv_.kernels.copy(interior(shard), {conv_.shape.input.rows, width}, {gradient, width});
}

Origins::Origins(const PaddedInput& padding, const Convolution& conv, int each, Arena& arena)
    : each_(each) {
  const Extent pixels = conv.output().shape.extent();
  const int count = each * pixels.area();
  const int get_padded_size = conv.pooled() ? 2 : 1;
  all_ = arena.table(count + conv.kernels.lanes, [&](int i) {
    if (i >= count) return 0;
    const int pixel = i / each;
    return padding.origin({pixel / pixels.columns * get_padded_size + i % each / 2,
                           pixel % pixels.columns * get_padded_size + i % each % 2});
  });
  picked_ = arena.scratch_rows<int>(conv.shard_count, count);
}

const int* Origins::of(const PixelPartition& partition, int shard) const {
  if (partition.background_pixels.empty()) return all_;
  int* picked = picked_.row(shard);
  if (each_ == 1) {
    std::ranges::transform(partition.foreground_pixels, picked,
                           [&](int pixel) { return all_[pixel]; });
  } else {
    for (const std::ptrdiff_t pixel : partition.foreground_pixels) {
      std::memcpy(picked, all_ + 4 * pixel, 4 * sizeof(int));
      picked += 4;
    }
  }
  return picked_.row(shard);
}

}  // namespace flashcnn::cpu
