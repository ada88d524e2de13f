// An array in an IDX or NumPy file, whose header has been read and whose elements have not.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "host/io/bytes/byte_source.hpp"
#include "host/io/bytes/element.hpp"

namespace flashcnn::io {

struct Array {
  std::string name;  // Its key in an archive; otherwise empty.
  Element element;
  std::vector<std::uint64_t> dimensions;
  bool column_major = false;
  std::unique_ptr<ByteSource> source;
  std::uint64_t header_bytes = source->position();

  [[nodiscard]] std::uint64_t size() const { return saturating_product(dimensions); }
  [[nodiscard]] std::uint64_t count() const { return dimensions.empty() ? 0 : dimensions.front(); }
  // "x_train [60000, 28, 28]".
  [[nodiscard]] std::string describe() const;

  // Throws if the file's size contradicts its header, or the header exceeds a limit.
  void verify_size() const;

  // Reads the elements in row-major order, and may be called once. `T` is float, double,
  // std::string for text, or std::uint8_t for one-byte elements. The header alone never causes an
  // allocation.
  template <class T>
  std::vector<T> read();
};

Array open_idx(const fs::path& path);
Array open_npy(const fs::path& path);
std::vector<Array> open_npz(const fs::path& path);

}  // namespace flashcnn::io
