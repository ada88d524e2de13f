// The safetensors container: the length of a JSON header, the header, and the tensors end to end.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "host/io/bytes/byte_source.hpp"
#include "host/io/bytes/element.hpp"

namespace flashcnn::io {

using Metadata = std::map<std::string, std::string>;

// A file whose header has been read and found to agree with its size.
class SafetensorsFile {
 public:
  struct Tensor {
    Element element;  // F32, F64, F16 or BF16.
    std::vector<std::uint64_t> dimensions{};
    std::array<std::uint64_t, 2> offsets{};  // Of its first byte and its end, after the header.

    [[nodiscard]] bool has_dimensions(std::span<const int> expected) const {
      return std::ranges::equal(dimensions, expected,
                                [](std::uint64_t a, int b) { return std::cmp_equal(a, b); });
    }
  };
  using Tensors = std::map<std::string, Tensor>;

  explicit SafetensorsFile(const fs::path& path);

  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  [[nodiscard]] const Tensors& tensors() const { return tensors_; }
  // `values` must be of the tensor's size.
  void read(const std::string& name, std::span<float> values);

 private:
  InputFile file_;
  Metadata metadata_;
  Tensors tensors_;
  std::uint64_t header_end_ = 0;
};

struct TensorView {
  std::vector<std::uint64_t> dimensions;
  std::span<const float> values;
};

using TensorViews = std::map<std::string, TensorView>;

void write_safetensors(const fs::path& path, const Metadata& metadata, const TensorViews& tensors);

}  // namespace flashcnn::io
