#include "host/io/data/images.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/io/bytes/element.hpp"

namespace flashcnn::io {
namespace {

using Order = ImageLayout::Order;

// The sum of absolute differences between elements that are `distance` apart.
template <class T>
double measure_roughness(std::span<const T> numbers, std::size_t distance) {
  double sum = 0;
  for (std::size_t i = distance; i < numbers.size(); ++i) {
    sum += std::abs(static_cast<double>(numbers[i]) - numbers[i - distance]);
  }
  return sum;
}

// A flat row does not state its channel order, but vertically adjacent pixels are similar.
template <class T>
Order infer_order(std::span<const T> numbers, ImageShape shape) {
  const auto prefix = numbers.first(std::min<std::size_t>(numbers.size(), 256UL * shape.size()));
  const std::size_t row = shape.columns;
  return measure_roughness(prefix, row * shape.channels) < 0.9 * measure_roughness(prefix, row)
             ? Order::channels_last
             : Order::channels_first;
}

template <class T>
void arrange(std::vector<T>& numbers, ImageLayout layout, const LoadContext& context) {
  const auto [channels, rows, columns] = layout.shape;
  if (channels == 1 || rows * columns == 1) layout.order = Order::channels_first;
  if (layout.order == Order::unknown) {
    layout.order = infer_order<T>(numbers, layout.shape);
    context.log_info("a row is read {}", layout.order == Order::channels_last
                                             ? "pixel by pixel"
                                             : "channel by channel");
  }
  const bool interleaved = layout.order == Order::channels_last;
  const bool transposed = layout.transposed && rows == columns;
  if (transposed) context.log_info("EMNIST's images are stored transposed, and were set upright");
  if (!interleaved && !transposed) return;

  const int pixel_step = interleaved ? channels : 1;
  const int channel_step = interleaved ? 1 : rows * columns;
  const int row_step = pixel_step * (transposed ? 1 : columns);
  const int column_step = pixel_step * (transposed ? rows : 1);
  std::vector<T> stored;
  for (auto next = numbers.begin(); next != numbers.end();) {
    stored.assign(next, next + layout.shape.size());
    for (int channel = 0; channel < channels; ++channel) {
      for (int row = 0; row < rows; ++row) {
        for (int column = 0; column < columns; ++column) {
          *next++ = stored[channel * channel_step + row * row_step + column * column_step];
        }
      }
    }
  }
}

}  // namespace

std::optional<ImageShape> find_square_shape(std::uint64_t numbers) {
  if (numbers == 0 || numbers > Model::kMaxSampleSize) return std::nullopt;
  for (const int channels : {1, 3}) {
    const auto edge_length =
        static_cast<int>(std::lround(std::sqrt(static_cast<double>(numbers) / channels)));
    const ImageShape shape{channels, edge_length, edge_length};
    if (std::cmp_equal(shape.size(), numbers)) return shape;
  }
  return std::nullopt;
}

ImageLayout infer_layout(std::span<const std::uint64_t> dimensions, const LoadContext& context) {
  const std::uint64_t numbers = saturating_product(dimensions);
  const std::optional<ImageShape>& expected_shape = context.options.shape;
  require_data(!dimensions.empty() && dimensions.size() <= 3 && numbers > 0,
               "an image has from one to three dimensions, not [{}]", fmt::join(dimensions, ", "));
  require_data(numbers <= Model::kMaxSampleSize,
               "an image of [{}] exceeds the limit of {} elements", fmt::join(dimensions, ", "),
               Model::kMaxSampleSize);
  const std::vector<int> sizes(dimensions.begin(), dimensions.end());

  if (sizes.size() == 1) {
    const auto shape = expected_shape ? expected_shape : find_square_shape(numbers);
    if (!shape)
      throw_data_error("{} elements do not form a square image; give the shape with --shape",
                       numbers);
    require_data(shape->size() == sizes[0], "its images have {} elements, and {} needs {}", numbers,
                 to_string(*shape), shape->size());
    return {*shape, Order::unknown};
  }
  ImageLayout layout{{1, sizes[0], sizes[1]}};
  if (sizes.size() == 3) {
    const ImageShape first{sizes[0], sizes[1], sizes[2]};
    const ImageShape last{sizes[2], sizes[0], sizes[1]};
    const bool is_last =
        expected_shape == last || (expected_shape != first && last.channels < first.channels);
    layout = {is_last ? last : first, is_last ? Order::channels_last : Order::channels_first};
    if (first == last) layout.order = Order::unknown;
  }
  if (expected_shape && expected_shape != layout.shape) {
    throw_data_error("its images are {}, and {} are needed", to_string(layout.shape),
                     to_string(*expected_shape));
  }
  return layout;
}

void require_image_count(std::uint64_t count) {
  require_data(count > 0, "it has no images");
  require_data(count <= limits::kImages, "its {} images exceed the limit of {}", count,
               limits::kImages);
}

RawImages arrange_images(RawImages images, ImageLayout layout, const LoadContext& context) {
  images.shape = layout.shape;
  if (!images.bytes.empty()) arrange(images.bytes, layout, context);
  if (!images.floats.empty()) arrange(images.floats, layout, context);
  return images;
}

void append_images(RawImages& images, const RawImages& more) {
  require_data(images.empty() || images.shape == more.shape, "its images are {}, and the others {}",
               to_string(more.shape), to_string(images.shape));
  images.shape = more.shape;
  images.origin = more.origin;
  if (images.floats.empty() && more.floats.empty()) {
    images.bytes.insert(images.bytes.end(), more.bytes.begin(), more.bytes.end());
    return;
  }
  const std::vector<std::uint8_t> bytes = std::exchange(images.bytes, {});
  images.floats.insert(images.floats.end(), bytes.begin(), bytes.end());
  images.floats.insert(images.floats.end(), more.bytes.begin(), more.bytes.end());
  images.floats.insert(images.floats.end(), more.floats.begin(), more.floats.end());
}

}  // namespace flashcnn::io
