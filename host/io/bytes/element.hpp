// Numbers as IDX, NumPy and safetensors files store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace flashcnn::io {

struct Element {
  enum class Kind : std::uint8_t {
    boolean,
    unsigned_integer,
    integer,
    floating_point,
    bfloat,
    utf8,
    utf32
  };

  Kind kind = Kind::unsigned_integer;
  std::size_t bytes = 1;
  bool big_endian = false;

  [[nodiscard]] bool is_text() const { return kind == Kind::utf8 || kind == Kind::utf32; }
};

// Converts `numbers.size()` elements. `Number` is float or double.
template <class Number>
void decode(Element element, std::string_view bytes, std::span<Number> numbers);

// One unsigned integer of up to 8 bytes.
std::uint64_t decode_unsigned(std::string_view bytes, bool big_endian);

// Returns `unit` times the product of the dimensions, saturating on overflow.
std::uint64_t saturating_product(std::span<const std::uint64_t> dimensions, std::uint64_t unit = 1);

}  // namespace flashcnn::io
