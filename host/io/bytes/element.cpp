#include "host/io/bytes/element.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "host/io/bytes/errors.hpp"

namespace flashcnn::io {
namespace {

static_assert(std::endian::native == std::endian::little);

float from_bfloat(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <class Stored, bool kBigEndian, class Number, class GetValue>
void convert_each(std::string_view bytes, std::span<Number> numbers, GetValue get_value) {
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    Stored stored{};
    std::memcpy(&stored, &bytes[i * sizeof(Stored)], sizeof(Stored));
    if constexpr (kBigEndian) std::ranges::reverse(std::as_writable_bytes(std::span(&stored, 1)));
    numbers[i] = static_cast<Number>(get_value(stored));
  }
}

}  // namespace

template <class Number>
void decode(Element element, std::string_view bytes, std::span<Number> numbers) {
  const auto convert = [&]<class Stored>(Stored /*type*/, auto get_value) {
    if (element.big_endian) return convert_each<Stored, true>(bytes, numbers, get_value);
    convert_each<Stored, false>(bytes, numbers, get_value);
  };
  const auto convert_by_size = [&](auto... types) {
    const bool known =
        ((sizeof(types) == element.bytes && (convert(types, std::identity()), true)) || ...);
    require_data(known, "numbers of {} bytes are not supported", element.bytes);
  };
  using enum Element::Kind;
  require_data(!element.is_text(), "it holds text where numbers are needed");
  if (element.kind == bfloat) return convert(std::uint16_t(), from_bfloat);
  // Clang does not declare std::float16_t, which is an alias of _Float16.
  if (element.kind == floating_point) return convert_by_size(_Float16(), float(), double());
  if (element.kind == integer) {
    return convert_by_size(std::int8_t(), std::int16_t(), std::int32_t(), std::int64_t());
  }
  convert_by_size(std::uint8_t(), std::uint16_t(), std::uint32_t(), std::uint64_t());
}

template void decode(Element, std::string_view, std::span<float>);
template void decode(Element, std::string_view, std::span<double>);

std::uint64_t decode_unsigned(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<std::uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

std::uint64_t saturating_product(std::span<const std::uint64_t> dimensions, std::uint64_t unit) {
  for (const std::uint64_t dimension : dimensions) {
    if (__builtin_mul_overflow(unit, dimension, &unit)) unit = UINT64_MAX;
  }
  return unit;
}

}  // namespace flashcnn::io
