// The output of the image decoders.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <flashcnn/shape.hpp>

namespace flashcnn::io {

struct Raster {
  Extent extent;
  int channels = 1;                   // Grey, grey and alpha, RGB or RGBA.
  std::vector<std::uint8_t> bytes{};  // Pixel by pixel.
  std::string exif{};                 // From its TIFF header on.
  // Of a 16-bit file, the low byte of each value, if all are below 256.
  std::vector<std::uint8_t> low_bytes{};
  bool is_16_bit = false;
};

enum class Decode : bool { header, all };

Raster decode_png(std::string_view file, Decode what);
Raster decode_jpeg(std::string_view file, Decode what);
Raster decode_bitmap(std::string_view file, Decode what);
Raster decode_pnm(std::string_view file, Decode what);

// Throws if it exceeds the limit.
Extent check_image_extent(std::uint32_t rows, std::uint32_t columns);

}  // namespace flashcnn::io
