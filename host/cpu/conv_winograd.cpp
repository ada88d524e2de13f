#include <algorithm>

#include "host/cpu/conv_methods.hpp"

namespace flashcnn::cpu {
namespace {

Extent tile_grid(const Convolution& conv, int tile_size) {
  return {ceil_div(conv.computed().rows, tile_size), ceil_div(conv.computed().columns, tile_size)};
}

// The outputs, rounded up to whole tiles.
Extent tiled(const Convolution& conv, int tile_size) {
  return {tile_size * tile_grid(conv, tile_size).rows,
          tile_size * tile_grid(conv, tile_size).columns};
}

// The cycles to transform one vector of channels to or from the planes.
double transform_cycles(Tiling tiling) { return 0.55 * tiling.planes() * (tiling.points() + 1); }

}  // namespace

int WinogradTiles::block(const Convolution& conv, int tile_size, int max_images) {
  // A longer block reads the filters less often, and takes more of the L2 cache and of memory.
  const int max_count = conv.shard_count > 16 ? 18 : tile_size == 2 ? 48 : 24;
  const int tiles = tile_grid(conv, tile_size).area();
  return tiles >= max_count ? max_count : std::min(max_count / tiles, max_images) * tiles;
}

WinogradTiles::WinogradTiles(const Convolution& conv, int tile_size, int max_images,
                             const PaddedInput& padding, Arena& arena)
    : kernels_(conv.kernels),
      tiling_(conv.tiling(tile_size)),
      block_(block(conv, tile_size, max_images)),
      all_(arena.numbers(tile_grid(conv, tile_size).area())),
      counting_(arena.steps(std::max(conv.shape.in_channels, conv.shape.out_channels))),
      inputs_(PlaneSets::Use::scratch, conv.shard_count, tiling_, block_,
              pad_pitch(conv.input_pitch), arena),
      products_(PlaneSets::Use::scratch, conv.shard_count, tiling_, block_,
                conv.filter_layout().tap_pitch(), arena) {
  const Extent grid = tile_grid(conv, tile_size);
  const auto get_coordinates = [&](int tile, int within) {
    return Extent{tile / grid.columns * tile_size + within / tile_size,
                  tile % grid.columns * tile_size + within % tile_size};
  };
  origins_ =
      arena.table(grid.area(), [&](int tile) { return padding.origin(get_coordinates(tile, 0)); });
  windows_ =
      arena.table(check_int_range(std::int64_t{grid.area()} * tile_size * tile_size), [&](int i) {
        return conv.window_at(
            get_coordinates(i / (tile_size * tile_size), i % (tile_size * tile_size)));
      });
}

void WinogradTiles::multiply(int tiles, Planes a, Planes b, Extent b_extent, Planes c) const {
  kernels_.multiply({.rows = tiles,
                     .columns = b_extent.columns,
                     .depth = b_extent.rows,
                     .a = a.first.data,
                     .a_rows = {a.first.pitch},
                     .a_depth = counting_,
                     .b = b.first,
                     .c = c.first.data,
                     .c_rows = {c.first.pitch},
                     .series = {tiling_.planes(), a.stride, b.stride, c.stride}});
}

double WinogradForward::cycles(const Convolution& conv) {
  const Tiling tiling = conv.tiling(2);
  const int channels = conv.shape.in_channels;
  const int vectors = conv.kernels.vectors(conv.shape.out_channels);
  return tile_grid(conv, 2).area() *
         (cycles_in_product(channels) * tiling.planes() * channels * vectors +
          transform_cycles(tiling) * (conv.kernels.vectors(channels) + 0.5 * vectors));
}

WinogradForward::WinogradForward(const Convolution& conv, const ReceptiveFields& fields,
                                 Arena& arena)
    : ConvForward(conv, tiled(conv, 2), fields, arena),
      transforms_(conv.kernels.winograd(conv.tiling(2))),
      tiles_(conv, 2, 1, padding(), arena) {
  if (conv.pooled() || !fields.known()) return;
  const Extent output = conv.computed();
  const Extent grid = tile_grid(conv, 2);
  tile_of_pixel_ = arena.table(output.area(), [&](int pixel) {
    return pixel / output.columns / 2 * grid.columns + pixel % output.columns / 2;
  });
  needed_tiles_ = arena.scratch_rows<int>(conv.shard_count, grid.area());
}

std::span<const int> WinogradForward::select_needed_tiles(const PixelPartition& partition,
                                                          int shard) const {
  if (conv().pooled()) return partition.foreground_pixels;
  if (partition.background_pixels.empty()) return tiles_.all();
  const std::span is_needed(needed_tiles_.row(shard), tiles_.all().size());
  std::ranges::fill(is_needed, 0);
  for (const int pixel : partition.foreground_pixels) is_needed[tile_of_pixel_[pixel]] = 1;
  std::size_t count = 0;
  for (const int tile : tiles_.all()) {  // The list overwrites the marks that it has read.
    const int mark = is_needed[tile];
    is_needed[count] = tile;
    count += mark;
  }
  return is_needed.first(count);
}

void WinogradForward::multiply(const float* input, const PixelPartition& partition,
                               const Filters& filters, ConvOutput<float> output, int shard) const {
  const Planes inputs = tiles_.inputs(shard);
  const Planes products = tiles_.products(shard);
  const std::span<const int> is_needed = select_needed_tiles(partition, shard);
  const Range all{0, static_cast<int>(is_needed.size())};
  for_each_chunk(all, tiles_.block(), [&](Range block) {
    const Tiles tiles = tiles_.select_tiles(is_needed.subspan(block.first, block.size()));
    transforms_.input({input, padding().row_pitch()}, conv().input_pitch, tiles, inputs);
    tiles_.multiply(tiles.count(), inputs, filters.winograd,
                    {conv().shape.in_channels, conv().shape.out_channels}, products);
    transforms_.output(products, tiles, filters.bias(), conv().epilogue, output);
    output.saved += tiles.count() * conv().epilogue.saved_row_count() * output.pixels.pitch;
  });
}

double WinogradBackward::cycles(const Convolution& conv, BackwardLoad load, int tile_size) {
  const Tiling tiling = conv.tiling(tile_size);
  const int channels = conv.shape.in_channels;
  const int filters = conv.shape.out_channels;
  const double in_vectors = conv.kernels.vectors(channels);
  const double out_vectors = conv.kernels.vectors(filters);
  const double tiles = tile_grid(conv, tile_size).area();
  const int depth = WinogradTiles::block(conv, tile_size, std::min(load.images, kMaxImages));
  double products = cycles_in_product(depth) * channels * out_vectors;
  double transforms = in_vectors + 0.6 * out_vectors;
  if (load.input_gradient) {
    products += cycles_in_product(filters) * filters * in_vectors;
    transforms += 1.2 * in_vectors;
  }
  const double filters_patch = 2.0 * channels * out_vectors / load.images;
  return tiles * tiling.planes() * products +
         transform_cycles(tiling) * (tiles * transforms + filters_patch) +
         conv.computed().area() * out_vectors;
}

WinogradBackward::WinogradBackward(const Convolution& conv, const ReceptiveFields& /*fields*/,
                                   Arena& arena, int tile_size)
    : ConvBackward(conv, tiled(conv, tile_size), {}, Rows::unpooled, arena),
      tiling_(conv.tiling(tile_size)),
      transforms_(conv.kernels.winograd(tiling_)),
      tiles_(conv, tile_size, kMaxImages, padding(), arena),
      tile_steps_(arena.steps(tiles_.block(), pad_pitch(conv.input_pitch))),
      filter_gradients_(PlaneSets::Use::saved, conv.shard_count, tiling_, conv.shape.in_channels,
                        conv.filter_layout().tap_pitch(), arena) {}

int WinogradBackward::best_images() const {
  return std::max(tiles_.block() / tile_grid(conv(), tiling_.tile_size).area(), 1);
}

void WinogradBackward::begin(int shard) const {
  ConvBackward::begin(shard);
  std::fill_n(filter_gradients_.sets.row(shard), filter_gradients_.sets.pitch, 0.0F);
}

void WinogradBackward::finish(int shard) const {
  const Conv2dShape& shape = conv().shape;
  for (std::ptrdiff_t channel = 0; channel < shape.in_channels; ++channel) {
    transforms_.filters_backward(filter_gradients_.of(shard).from(channel), shape.out_channels,
                                 gradient(shard).from(channel * shape.window.area()));
  }
}

void WinogradBackward::run(std::span<const ConvImage> images, const Filters& filters,
                           int shard) const {
  for_each_chunk({0, static_cast<int>(images.size())}, best_images(), [&](Range select_tiles) {
    run_some(images.subspan(select_tiles.first, select_tiles.size()), filters, shard);
  });
}

void WinogradBackward::run_some(std::span<const ConvImage> images, const Filters& filters,
                                int shard) const {
  const Conv2dShape& shape = conv().shape;
  const int pitch = conv().input_pitch;
  const Planes inputs = tiles_.inputs(shard);
  const Planes products = tiles_.products(shard);
  const Range all{0, static_cast<int>(tiles_.all().size())};
  // These are set by an image's first block, and serve the rest.
  Matrix<const float> windows;
  Matrix<const float> input{nullptr, padding().row_pitch()};
  Matrix<float> input_gradient{nullptr, padding().row_pitch()};

  for_each_chunk(all, tiles_.block(), [&](Range block) {
    const Tiles tiles = tiles_.select_tiles(tiles_.all().subspan(block.first, block.size()));
    int rows = 0;
    for (const ConvImage& image : images) {
      if (block.first == 0) {
        windows = window_gradients(image, partition(image, shard), shard).rows;
        input.data = padding().around(image.input, shard);
      }
      transforms_.output_backward(windows, tiles, products.from(rows));
      if (input.data != nullptr) transforms_.input(input, pitch, tiles, inputs.from(rows));
      rows += tiles.count();
    }
    if (input.data != nullptr) add_filter_gradients(rows, shard);
    if (images.front().input_gradient == nullptr) return;

    tiles_.multiply(rows, products, filters.winograd_by_filter,
                    {shape.out_channels, shape.in_channels}, inputs);
    rows = 0;
    for (const ConvImage& image : images) {
      if (block.first == 0) {
        input_gradient.data = gradient_padding().blank(image.input_gradient, shard);
      }
      transforms_.input_backward(inputs.from(rows), tiles, pitch, input_gradient);
      if (block.end == all.end) gradient_padding().crop(image.input_gradient, shard);
      rows += tiles.count();
    }
  });
}

void WinogradBackward::add_filter_gradients(int tiles, int shard) const {
  const Planes inputs = tiles_.inputs(shard);
  const Planes products = tiles_.products(shard);
  const Planes sums = filter_gradients_.of(shard);
  conv().kernels.multiply(
      {.rows = conv().shape.in_channels,
       .columns = conv().shape.out_channels,
       .depth = tiles,
       .a = inputs.first.data,
       .a_rows = {1},
       .a_depth = tile_steps_,
       .b = products.first,
       .c = sums.first.data,
       .c_rows = {sums.first.pitch},
       .accumulate = true,
       .series = {tiling_.planes(), inputs.stride, products.stride, sums.stride}});
}

}  // namespace flashcnn::cpu
