#include "host/cpu/conv_methods.hpp"

namespace flashcnn::cpu {

double DirectForward::cycles(const Convolution& conv) {
  const int taps = conv.shape.filter_size();
  return cycles_in_product(taps) * conv.computed().area() * taps *
         conv.kernels.vectors(conv.shape.out_channels);
}

DirectForward::DirectForward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena)
    : ConvForward(conv, conv.computed(), fields, arena),
      origins_(padding(), conv, conv.windows_per_pixel(), arena),
      taps_(padding().taps(arena)) {}

void DirectForward::multiply(const float* input, const PixelPartition& partition,
                             const Filters& filters, ConvOutput<float> output, int shard) const {
  const Epilogue epilogue = conv().epilogue;
  const bool averages = epilogue.pooling == Pooling::average;
  const Product product{
      .rows = partition.count() * conv().windows_per_pixel(),
      .columns = conv().shape.out_channels,
      .depth = conv().shape.filter_size(),
      .a = input,
      .a_rows = {.table = origins_.of(partition, shard)},
      .a_depth = taps_,
      .b = filters.by_tap,
      .c = averages ? output.saved : output.pixels.data,
      .c_rows = {output.pixels.pitch, averages ? nullptr : partition.foreground_pixels.data()},
      .bias = filters.bias(),
      .relu = epilogue.rectifies()};
  if (epilogue.pooling != Pooling::max) return conv().kernels.multiply(product);
  conv().kernels.multiply_and_pool(product, {output.saved, output.pixels.pitch});
}

double DirectBackward::cycles(const Convolution& conv, BackwardLoad load) {
  const FilterLayout layout = conv.filter_layout();
  double per_window = (cycles_in_product(conv.computed().area()) * layout.taps() + 1) *
                      conv.kernels.vectors(layout.filters);
  if (load.input_gradient) {
    per_window += cycles_in_product(layout.filters) * layout.filters * layout.patch_vectors();
  }
  return per_window * conv.computed().area();
}

DirectBackward::DirectBackward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena)
    : ImageBackward(conv, fields, Rows::unpooled, arena),
      origins_(padding(), conv, conv.windows_per_pixel(), arena),
      taps_(padding().taps(arena)),
      counting_(arena.steps(conv.shape.out_channels)) {}

void DirectBackward::run_one(const ConvImage& image, const Filters& filters, int shard) const {
  const Kernels& kernels = conv().kernels;
  const FilterLayout& layout = filters.layout;
  const PixelPartition pixels = partition(image, shard);
  const WindowGradients windows = window_gradients(image, pixels, shard);
  const int* origins = origins_.of(pixels, shard);
  if (image.input != nullptr) {
    kernels.multiply({.rows = layout.taps(),
                      .columns = layout.filters,
                      .depth = windows.count,
                      .a = padding().around(image.input, shard),
                      .a_rows = {.table = taps_},
                      .a_depth = origins,
                      .b = windows.rows,
                      .c = gradient(shard).data,
                      .c_rows = {layout.tap_pitch()},
                      .accumulate = true});
  }
  if (image.input_gradient == nullptr) return;
  // Each window adds to its own input patch, which supports any stride and skips the padding.
  kernels.multiply({.rows = windows.count,
                    .columns = layout.run(),
                    .depth = layout.filters,
                    .a = windows.rows.data,
                    .a_rows = {windows.rows.pitch},
                    .a_depth = counting_,
                    .b = filters.by_filter,
                    .c = gradient_padding().blank(image.input_gradient, shard),
                    .c_rows = {.table = origins},
                    .accumulate = true,
                    .series = {layout.window.rows, 0, layout.run(), padding().row_pitch()}});
  gradient_padding().crop(image.input_gradient, shard);
}

}  // namespace flashcnn::cpu
