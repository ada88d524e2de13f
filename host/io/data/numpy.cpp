// NumPy's .npy, whose header is a Python dictionary, and .npz, which is a zip archive of those.
#include <zip.h>

#include <algorithm>
#include <charconv>

#include <flashcnn/files.hpp>

#include "host/io/bytes/text.hpp"
#include "host/io/data/array.hpp"

namespace flashcnn::io {
namespace {

// What follows `'key':`.
std::string_view find_value(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  require_data(colon != std::string_view::npos, "its NumPy header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

// Takes the number from the start of `text`.
std::uint64_t take_unsigned(std::string_view& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require_data(error == std::errc(), "its NumPy header is corrupt at {}", excerpt(text));
  text.remove_prefix(end - text.data());
  return number;
}

// From a type such as '<f4'.
Element parse_element(std::string_view type) {
  using enum Element::Kind;
  constexpr std::string_view kCodes = "buifSU";
  constexpr std::array kKinds = {boolean, unsigned_integer, integer, floating_point, utf8, utf32};
  require_data(type.size() > 3 && !type.starts_with('['),
               "it is a structured array; save plain ones");
  require_data(type[2] != 'O', "it holds pickled Python objects; save it as an array of numbers");
  require_data(kCodes.find(type[2]) != std::string_view::npos, "its type {} is not supported",
               excerpt(type.substr(1, 3)));
  std::string_view digits = type.substr(3);
  Element element{kKinds.at(kCodes.find(type[2])), take_unsigned(digits), type[1] == '>'};
  require_data(element.bytes > 0 && element.bytes <= limits::kLabelBytes,
               "its elements of {} bytes are not supported", element.bytes);
  if (element.kind == utf32) element.bytes *= 4;
  return element;
}

// From a tuple such as (60000, 28, 28). Python 2 wrote 60000L.
std::vector<std::uint64_t> parse_dimensions(std::string_view tuple) {
  constexpr std::string_view kFiller = "(, L";
  std::vector<std::uint64_t> dimensions;
  tuple = tuple.substr(0, tuple.find(')'));
  while (!(tuple = trim(tuple, kFiller)).empty()) {
    require_data(dimensions.size() < 32, "it has more dimensions than NumPy allows");
    dimensions.push_back(take_unsigned(tuple));
  }
  return dimensions;
}

Array parse_npy(std::string name, std::unique_ptr<ByteSource> source) {
  constexpr std::uint64_t kMaxHeaderBytes = 1 << 16;
  const std::string magic = source->read_header(8);
  require_data(magic.starts_with("\x93NUMPY"), "it is not a NumPy array");
  const std::uint64_t length = decode_unsigned(source->read_header(magic[6] == 1 ? 2 : 4), false);
  require_data(length <= kMaxHeaderBytes, "its NumPy header of {} bytes is too long", length);
  const std::string header = source->read_header(length);
  return {std::move(name), parse_element(find_value(header, "descr")),
          parse_dimensions(find_value(header, "shape")),
          find_value(header, "fortran_order").starts_with("True"), std::move(source)};
}

class ZipEntry final : public ByteSource {
 public:
  ZipEntry(std::shared_ptr<zip_t> archive, const zip_stat_t& entry, std::uint64_t archive_bytes)
      : archive_(std::move(archive)),
        file_(zip_fopen_index(archive_.get(), entry.index, 0), zip_fclose),
        size_(entry.size),
        compressed_size_(std::min(entry.comp_size, archive_bytes)) {
    if (!file_) throw_data_error("{}", zip_strerror(archive_.get()));
  }

  [[nodiscard]] std::optional<std::uint64_t> size() const override { return size_; }
  [[nodiscard]] std::uint64_t compressed_size() const override { return compressed_size_; }

 private:
  std::size_t read_some(std::span<char> buffer) override {
    const zip_int64_t got = zip_fread(file_.get(), buffer.data(), buffer.size());
    if (got < 0) throw_data_error("it is corrupt: {}", zip_file_strerror(file_.get()));
    return got;
  }

  std::shared_ptr<zip_t> archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
  std::uint64_t size_, compressed_size_;
};

}  // namespace

Array open_npy(const fs::path& path) { return parse_npy("", std::make_unique<InputFile>(path)); }

std::vector<Array> open_npz(const fs::path& path) {
  constexpr std::size_t kMaxArrays = 256;
  constexpr std::string_view kExtension = ".npy";
  zip_t* opened = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  require_data(opened != nullptr, "the zip archive is corrupt or truncated");
  const std::shared_ptr<zip_t> archive(opened, zip_discard);

  std::vector<Array> arrays;
  for (zip_int64_t index = 0; index < zip_get_num_entries(opened, 0); ++index) {
    zip_stat_t entry;
    if (zip_stat_index(opened, index, 0, &entry) != 0) throw_data_error("{}", zip_strerror(opened));
    std::string name = entry.name;
    if (!name.ends_with(kExtension) || name.starts_with("__MACOSX")) continue;
    require_data(arrays.size() < kMaxArrays, "it exceeds the limit of {} arrays", kMaxArrays);
    name.resize(name.size() - kExtension.size());
    arrays.push_back(with_error_context(excerpt(name), [&] {
      return parse_npy(name, std::make_unique<ZipEntry>(archive, entry, fs::file_size(path)));
    }));
  }
  require_data(
      !arrays.empty(),
      "it is a zip archive without NumPy arrays; unpack it first or, if it is a spreadsheet, "
      "save it as CSV");
  return arrays;
}

}  // namespace flashcnn::io
