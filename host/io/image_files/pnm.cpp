// PGM and PPM. stb_image decodes the binary 8-bit form. It does not read the ASCII form, swap the
// bytes of 16-bit values, scale by the header's maximum value or detect truncation.
#include <algorithm>
#include <charconv>

#include "host/io/bytes/element.hpp"
#include "host/io/bytes/errors.hpp"
#include "host/io/image_files/raster.hpp"

namespace flashcnn::io {
namespace {

// Removes whitespace, comments and one decimal integer from the start of `text`.
std::uint32_t take_integer(std::string_view& text) {
  while (text.find_first_of(" \t\r\n#") == 0) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : 1);
  }
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require_data(error == std::errc(), "the PGM or PPM file is {}",
               text.empty() ? "truncated" : "corrupt");
  text.remove_prefix(end - text.data());
  return value;
}

}  // namespace

Raster decode_pnm(std::string_view file, Decode what) {
  const bool is_ascii = file[1] < '5';
  std::string_view rest = file.substr(2);
  const std::uint32_t columns = take_integer(rest);
  const std::uint32_t rows = take_integer(rest);
  const std::uint32_t max_value = take_integer(rest);
  require_data(rows > 0 && columns > 0 && max_value > 0 && max_value <= UINT16_MAX,
               "its header is corrupt: {}x{} pixels with the maximum value {}", rows, columns,
               max_value);
  Raster raster{.extent = check_image_extent(rows, columns),
                .channels = file[1] == '2' || file[1] == '5' ? 1 : 3,
                .is_16_bit = max_value == UINT16_MAX};
  const std::size_t value_count = std::size_t{rows} * columns * raster.channels;
  const std::size_t value_bytes = !is_ascii && max_value > UINT8_MAX ? 2 : 1;
  // One whitespace character ends the header.
  require_data(rest.size() > value_count * value_bytes,
               "it is truncated: {} bytes follow its header, for {} values", rest.size(),
               value_count);
  if (what == Decode::header) return raster;
  if (!is_ascii && max_value == UINT8_MAX) return decode_bitmap(file, what);

  bool fits_low_bytes = raster.is_16_bit;
  for (std::size_t i = 0; i < value_count; ++i) {
    const std::uint64_t value =
        is_ascii ? take_integer(rest)
                 : decode_unsigned(rest.substr(1 + i * value_bytes, value_bytes), true);
    require_data(value <= max_value, "its value {} exceeds the header's maximum of {}", value,
                 max_value);
    raster.bytes.push_back((value * UINT8_MAX + max_value / 2) / max_value);
    fits_low_bytes = fits_low_bytes && value <= UINT8_MAX;
    if (fits_low_bytes) raster.low_bytes.push_back(value);
  }
  if (!fits_low_bytes) raster.low_bytes.clear();
  return raster;
}

}  // namespace flashcnn::io
