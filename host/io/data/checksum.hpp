#pragma once

#include <zlib.h>

#include <cstdint>
#include <initializer_list>
#include <span>

#include <flashcnn/dataset.hpp>

namespace flashcnn::io {

// The CRC-32 of the chunks, one after another.
inline std::uint32_t checksum(std::initializer_list<std::span<const std::byte>> chunks) {
  uLong crc = 0;
  for (const auto bytes : chunks) {
    if (!bytes.empty())
      crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return static_cast<std::uint32_t>(crc);
}

inline std::uint32_t checksum(const Samples& samples) {
  return checksum({std::as_bytes(samples.pixels()), std::as_bytes(samples.values()),
                   std::as_bytes(samples.labels())});
}

}  // namespace flashcnn::io
