// Detects a file's format from its content.
#pragma once

#include <cstdint>
#include <string_view>

#include "host/io/bytes/byte_source.hpp"

namespace flashcnn::io {

enum class Format : std::uint8_t { idx, npy, zip, png, jpeg, bmp, pnm, safetensors, text };

constexpr bool is_image_format(Format format) {
  return format >= Format::png && format <= Format::pnm;
}

// Throws for an unsupported format, and names it if it is known, such as a Git LFS pointer.
Format identify(InputFile& file);

// "a PNG image".
std::string_view describe(Format format);

}  // namespace flashcnn::io
