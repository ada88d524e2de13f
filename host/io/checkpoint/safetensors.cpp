#include "host/io/checkpoint/safetensors.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include <flashcnn/files.hpp>

#include "host/io/bytes/format.hpp"
#include "host/io/bytes/text.hpp"

namespace flashcnn::io {
namespace {

using nlohmann::json;

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr const char* kMetadataKey = "__metadata__";

using Tensors = SafetensorsFile::Tensors;

Element element_named(const std::string& type) {
  using enum Element::Kind;
  if (type == "F32") return {floating_point, 4};
  if (type == "F64") return {floating_point, 8};
  if (type == "F16") return {floating_point, 2};
  if (type == "BF16") return {bfloat, 2};
  throw_data_error("its type {} is not one of F32, F64, F16, BF16", excerpt(type));
}

Tensors parse_header(const std::string& text, Metadata& metadata) try {
  const json header = json::parse(text);
  Tensors tensors;
  for (const auto& item : header.items()) {
    const json& value = item.value();
    if (item.key() == kMetadataKey) {
      if (!value.is_null()) value.get_to(metadata);
      continue;
    }
    SafetensorsFile::Tensor& tensor = tensors[item.key()];
    tensor.element = with_error_context("the tensor " + excerpt(item.key()), [&] {
      return element_named(value.at("dtype").get<std::string>());
    });
    const auto unsigned_values = [](const json& list) {
      require_data(list.is_array() && std::ranges::all_of(list, &json::is_number_unsigned),
                   "its header is corrupt: a shape or an offset is not an unsigned integer");
      return std::cref(list);
    };
    unsigned_values(value.at("shape")).get().get_to(tensor.dimensions);
    unsigned_values(value.at("data_offsets")).get().get_to(tensor.offsets);
  }
  return tensors;
} catch (const json::exception&) {
  throw_data_error("its header is corrupt");
}

void require_contiguous(const Tensors& tensors, std::uint64_t available) {
  std::multimap<std::array<std::uint64_t, 2>, std::string> in_order;
  for (const auto& [name, tensor] : tensors) in_order.emplace(tensor.offsets, name);
  std::uint64_t end = 0;
  for (const auto& [offsets, name] : in_order) {
    const SafetensorsFile::Tensor& tensor = tensors.at(name);
    require_data(
        offsets[0] == end && offsets[1] >= end &&
            offsets[1] - end == saturating_product(tensor.dimensions, tensor.element.bytes),
        "its header is corrupt: the offsets of {} do not match its shape", excerpt(name));
    end = offsets[1];
  }
  require_data(end == available, "it is {}: its header declares {} bytes of tensors, and it has {}",
               end > available ? "truncated" : "too long", end, available);
}

}  // namespace

SafetensorsFile::SafetensorsFile(const fs::path& path) : file_(path) {
  const Format format = identify(file_);
  require_data(format == Format::safetensors, "it is {}, not a safetensors file{}",
               describe(format),
               format == Format::zip ? "; in PyTorch, use safetensors.torch.save_file" : "");
  require_data(file_.size().has_value(), "it is compressed with gzip; unpack it first");
  const std::uint64_t header_bytes = decode_unsigned(file_.read_header(8), false);
  require_data(header_bytes <= kMaxHeaderBytes, "its header of {} bytes exceeds the limit of {}",
               header_bytes, kMaxHeaderBytes);
  tensors_ = parse_header(file_.read_header(header_bytes), metadata_);
  header_end_ = file_.position();
  require_contiguous(tensors_, file_.compressed_size() - header_end_);
}

void SafetensorsFile::read(const std::string& name, std::span<float> values) {
  constexpr std::size_t kChunkSize = 1 << 15;
  const Tensor& tensor = tensors_.at(name);
  file_.seek(header_end_ + tensor.offsets[0]);
  std::string bytes;
  while (!values.empty()) {
    const std::span chunk = values.first(std::min(kChunkSize, values.size()));
    bytes.resize(chunk.size() * tensor.element.bytes);
    require_data(file_.read(bytes) == bytes.size(), "it was truncated while it was being read");
    decode<float>(tensor.element, bytes, chunk);
    values = values.subspan(chunk.size());
  }
}

void write_safetensors(const fs::path& path, const Metadata& metadata, const TensorViews& tensors) {
  json header = {{kMetadataKey, metadata}};
  std::vector<std::string_view> chunks(2);
  std::uint64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const std::size_t bytes = tensor.values.size_bytes();
    header[name] = {
        {"dtype", "F32"}, {"shape", tensor.dimensions}, {"data_offsets", {offset, offset + bytes}}};
    chunks.emplace_back(reinterpret_cast<const char*>(tensor.values.data()), bytes);
    offset += bytes;
  }
  std::string text = header.dump();
  text.append(-text.size() % 8, ' ');  // Aligns the tensors for readers that map the file.
  const std::uint64_t length = text.size();
  require_data(length <= kMaxHeaderBytes,
               "cannot write {}: its header would exceed the limit of {} bytes", path.string(),
               kMaxHeaderBytes);
  chunks[0] = {reinterpret_cast<const char*>(&length), sizeof(length)};
  chunks[1] = text;
  write_atomically(path, chunks);
}

}  // namespace flashcnn::io
