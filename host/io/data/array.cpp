#include "host/io/data/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/core/huge_pages.hpp"
#include "host/io/bytes/text.hpp"

namespace flashcnn::io {
namespace {

// The most bytes that are decompressed only to report a file's size.
constexpr std::uint64_t kMaxCountedBytes = 64 << 20;

void require_size(const Array& array, std::uint64_t found, bool or_more = false) {
  const std::uint64_t expected_bytes = saturating_product(array.dimensions, array.element.bytes);
  if (found == expected_bytes) return;
  const std::uint64_t header = array.header_bytes;
  throw_data_error(
      "it is {}: its header declares {} bytes for {}, and it has {}{} ({} with the header)",
      found < expected_bytes ? "truncated" : "too long", expected_bytes, array.describe(), found,
      or_more ? " or more" : "", found + header);
}

// Returns how many bytes it is safe to reserve.
std::uint64_t check_declared_size(const Array& array) {
  constexpr std::uint64_t kUsualCompressionRatio = 32;
  ByteSource& source = *array.source;
  const std::uint64_t expected_bytes = saturating_product(array.dimensions, array.element.bytes);
  if (const auto size = source.size()) {
    require_size(array, *size - std::min(*size, source.position()));
  } else if (expected_bytes > source.size_limit()) {
    const std::uint64_t found = source.skip(kMaxCountedBytes);
    if (found < kMaxCountedBytes) require_size(array, found);
  }
  source.require_within_limit(expected_bytes);
  return std::min(expected_bytes, source.compressed_size() * kUsualCompressionRatio);
}

void decode_into(Element /*element*/, std::string_view bytes, std::vector<std::uint8_t>& values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(bytes.data());
  values.insert(values.end(), first, first + bytes.size());
}

void decode_into(Element element, std::string_view bytes, std::vector<std::string>& values) {
  const char* utf32 = element.big_endian ? "UTF-32BE" : "UTF-32LE";
  for (; !bytes.empty(); bytes.remove_prefix(element.bytes)) {
    const auto text = to_utf8(bytes.substr(0, element.bytes),
                              element.kind == Element::Kind::utf8 ? "UTF-8" : utf32);
    if (!text) throw_data_error("its text at position {} is not Unicode", values.size());
    values.push_back(text->substr(0, text->find('\0')));
  }
}

template <class Number>
void decode_into(Element element, std::string_view bytes, std::vector<Number>& values) {
  const std::size_t start = values.size();
  values.resize(start + bytes.size() / element.bytes);
  decode(element, bytes, std::span(values).subspan(start));
}

template <class T>
std::vector<T> to_row_major(std::vector<T> stored, std::span<const std::uint64_t> dimensions) {
  std::vector<T> ordered(stored.size());
  for (std::size_t from = 0; from < stored.size(); ++from) {
    std::size_t rest = from;
    std::size_t to = 0;
    for (const std::uint64_t dimension : dimensions) {
      to = to * dimension + rest % dimension;
      rest /= dimension;
    }
    ordered[to] = std::move(stored[from]);
  }
  return ordered;
}

}  // namespace

std::string Array::describe() const {
  return fmt::format("{}{}[{}]", name, name.empty() ? "" : " ", fmt::join(dimensions, ", "));
}

void Array::verify_size() const { check_declared_size(*this); }

template <class T>
std::vector<T> Array::read() {
  constexpr std::size_t kChunkBytes = 1 << 18;
  std::vector<T> values = reserve_huge_pages<T>(check_declared_size(*this) / element.bytes);
  const std::size_t elements_per_chunk = std::max<std::size_t>(kChunkBytes / element.bytes, 1);
  std::string chunk;
  while (values.size() < size()) {
    chunk.resize(std::min<std::uint64_t>(elements_per_chunk, size() - values.size()) *
                 element.bytes);
    if (source->read(chunk) < chunk.size()) require_size(*this, source->position() - header_bytes);
    decode_into(element, chunk, values);
  }
  const bool endless = source->skip(kMaxCountedBytes) == kMaxCountedBytes;
  require_size(*this, source->position() - header_bytes, endless);
  if (column_major) return to_row_major(std::move(values), dimensions);
  return values;
}

template std::vector<std::uint8_t> Array::read();
template std::vector<float> Array::read();
template std::vector<double> Array::read();
template std::vector<std::string> Array::read();

}  // namespace flashcnn::io
