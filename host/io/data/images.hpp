// Infers the shape and channel order of a file's images, and converts them to NCHW.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

struct ImageLayout {
  enum class Order : std::uint8_t { channels_first, channels_last, unknown };

  ImageShape shape;
  Order order = Order::channels_first;
  bool transposed = false;
};

// The shape of the square image, grey or else RGB, with this element count.
std::optional<ImageShape> find_square_shape(std::uint64_t numbers);

// From the dimensions of one image, which may be a flat row.
ImageLayout infer_layout(std::span<const std::uint64_t> dimensions, const LoadContext& context);

void require_image_count(std::uint64_t count);

// Gives `images` the layout's shape, and reorders their values to NCHW.
RawImages arrange_images(RawImages images, ImageLayout layout, const LoadContext& context);

// Appends `more` to `images`, which are empty or have the same shape.
void append_images(RawImages& images, const RawImages& more);

}  // namespace flashcnn::io
