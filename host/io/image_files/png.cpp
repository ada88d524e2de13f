#include <png.h>

#include <cstring>

#include "host/io/bytes/errors.hpp"
#include "host/io/image_files/raster.hpp"

namespace flashcnn::io {
namespace {

// libpng asks only that an error handler does not return, and keeps all it owns in `png`.
struct Decoder {
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, const char* message) { throw_data_error("the PNG is corrupt: {}", message); },
      [](png_structp, const char* /*warning*/) {});
  png_infop info = png_create_info_struct(png);

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { png_destroy_read_struct(&png, &info, nullptr); }
};

void read_bytes(png_structp png, png_bytep destination, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  require_data(count <= rest.size(), "the PNG is truncated");
  std::memcpy(destination, rest.data(), count);
  rest.remove_prefix(count);
}

// From big-endian values. Alpha always spans the whole range.
void reduce_to_8_bits(Raster& raster) {
  const std::size_t count = raster.bytes.size() / 2;
  const std::size_t channels = raster.channels;
  bool fits_low_bytes = true;
  for (std::size_t i = 0; i < count; ++i) {
    const int value = raster.bytes[2 * i] << 8 | raster.bytes[2 * i + 1];
    const bool is_alpha = channels % 2 == 0 && i % channels == channels - 1;
    raster.bytes[i] = (value + 128) / 257;
    fits_low_bytes = fits_low_bytes && (is_alpha || value < 256);
    if (fits_low_bytes) raster.low_bytes.push_back(is_alpha ? raster.bytes[i] : value);
  }
  raster.bytes.resize(count);
  if (!fits_low_bytes) raster.low_bytes.clear();
}

}  // namespace

Raster decode_png(std::string_view file, Decode what) {
  const Decoder decoder;
  png_structp png = decoder.png;
  png_infop info = decoder.info;
  if (info == nullptr) throw std::bad_alloc();
  png_set_read_fn(png, &file, read_bytes);
  png_read_info(png, info);
  Raster raster{
      check_image_extent(png_get_image_height(png, info), png_get_image_width(png, info))};

  png_set_expand(png);
  raster.is_16_bit = png_get_bit_depth(png, info) == 16;
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  raster.channels = png_get_channels(png, info);
  png_bytep exif = nullptr;
  png_uint_32 exif_bytes = 0;
  if (png_get_eXIf_1(png, info, &exif_bytes, &exif) != 0)
    raster.exif.assign(exif, exif + exif_bytes);
  if (what == Decode::header) return raster;

  const std::size_t row_bytes = png_get_rowbytes(png, info);
  for (int pass = 0; pass < passes; ++pass) {
    for (int row = 0; row < raster.extent.rows; ++row) {
      if (pass == 0) raster.bytes.resize((row + 1) * row_bytes);  // Only as the rows arrive.
      png_read_row(png, &raster.bytes[row * row_bytes], nullptr);
    }
  }
  if (raster.is_16_bit) reduce_to_8_bits(raster);
  return raster;
}

}  // namespace flashcnn::io
