// An image file as a viewer shows it: upright and opaque.
#pragma once

#include <cstdint>
#include <vector>

#include "host/io/bytes/errors.hpp"
#include "host/io/image_files/plane.hpp"

namespace flashcnn::io {

// Grey, or red, green and blue.
using Image = std::vector<Plane<std::uint8_t>>;

// 16-bit files often hold 8-bit values.
enum class BitDepth : std::uint8_t { eight, eight_in_sixteen, sixteen };

struct DecodedImage {
  Image decoded_image;
  BitDepth depth;
};

// With `detects_8_bit_values`, a 16-bit file whose values are all below 256 keeps them. Otherwise
// 16-bit values are divided by 257.
DecodedImage read_image_file(const fs::path& path, bool detects_8_bit_values);
// Reads only the header, where the format allows.
ImageShape read_image_shape(const fs::path& path);

// Stretched to `shape`, which has one channel or three.
Image conform(Image decoded_image, ImageShape shape);

}  // namespace flashcnn::io
