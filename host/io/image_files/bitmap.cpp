// BMP, and binary 8-bit PGM and PPM, through stb_image.
#include <stb_image.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>

#include "host/io/bytes/element.hpp"
#include "host/io/bytes/errors.hpp"
#include "host/io/image_files/raster.hpp"

namespace flashcnn::io {

Raster decode_bitmap(std::string_view file, Decode /*what*/) {
  require_data(file.size() <= INT_MAX, "its {} bytes exceed the limit of 2 GiB", file.size());
  const auto* bytes = reinterpret_cast<const stbi_uc*>(file.data());
  const auto size = static_cast<int>(file.size());
  int columns = 0;
  int rows = 0;
  Raster raster{};
  require_data(stbi_info_from_memory(bytes, size, &columns, &rows, &raster.channels) != 0 &&
                   columns > 0 && rows != 0 && rows != INT_MIN,
               "its header is corrupt, or of an unsupported kind");
  raster.extent =
      check_image_extent(std::abs(rows), columns);  // A top-down BMP has a negative height.

  // stb_image fills what a truncated file lacks with zeros, and expands a grey palette to RGB.
  const bool is_bmp = file.starts_with("BM");
  const auto min_size =
      std::max<std::uint64_t>(decode_unsigned(file.substr(2, 4), false), raster.extent.area() / 8);
  require_data(!is_bmp || file.size() >= min_size,
               "it is truncated: it has {} bytes of at least {}", file.size(), min_size);

  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_memory(bytes, size, &columns, &rows, &raster.channels, 0), stbi_image_free);
  if (!pixels) throw_data_error("it cannot be decoded: {}", stbi_failure_reason());
  const std::span<const stbi_uc> values(pixels.get(), raster.extent.area() * raster.channels);
  bool is_grey = is_bmp && raster.channels == 3;
  for (std::size_t i = 0; is_grey && i < values.size(); i += 3) {
    is_grey = values[i] == values[i + 1] && values[i] == values[i + 2];
  }
  for (std::size_t i = 0; i < values.size(); i += is_grey ? 3 : 1)
    raster.bytes.push_back(values[i]);
  if (is_grey) raster.channels = 1;
  return raster;
}

}  // namespace flashcnn::io
