// IDX: two zero bytes, a type, a number of dimensions, the dimensions and the elements, big-endian.
#include "host/io/data/array.hpp"

namespace flashcnn::io {
namespace {

Element element_coded(char code) {
  using enum Element::Kind;
  switch (code) {
    case 0x08:
      return {unsigned_integer, 1, true};
    case 0x09:
      return {integer, 1, true};
    case 0x0b:
      return {integer, 2, true};
    case 0x0c:
      return {integer, 4, true};
    case 0x0d:
      return {floating_point, 4, true};
    case 0x0e:
      return {floating_point, 8, true};
    default:
      throw_data_error("its IDX type {:#04x} is unknown", static_cast<std::uint8_t>(code));
  }
}

}  // namespace

Array open_idx(const fs::path& path) {
  auto file = std::make_unique<InputFile>(path);
  const std::string magic = file->read_header(4);
  const Element element = element_coded(magic[2]);
  std::vector<std::uint64_t> dimensions(static_cast<std::uint8_t>(magic[3]));
  require_data(!dimensions.empty() && dimensions.size() <= 4,
               "it has {} dimensions, and images have at most 4", dimensions.size());
  for (std::uint64_t& dimension : dimensions) {
    dimension = decode_unsigned(file->read_header(4), true);
  }
  return {"", element, std::move(dimensions), false, std::move(file)};
}

}  // namespace flashcnn::io
