#include "host/io/bytes/byte_source.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>

#include <flashcnn/files.hpp>

namespace flashcnn::io {
namespace {

constexpr std::size_t kChunkSize = 1 << 16;

std::string read_up_to(ByteSource& source, std::uint64_t max_count) {
  std::string bytes;
  for (bool more = true; more && bytes.size() < max_count;) {
    const std::size_t requested_bytes = std::min<std::uint64_t>(
        max_count - bytes.size(), std::max(bytes.size(), std::size_t{4096}));
    more = source.append_to(bytes, requested_bytes) == requested_bytes;
  }
  return bytes;
}

}  // namespace

std::size_t ByteSource::read(std::span<char> buffer) {
  constexpr std::size_t kMaxPerCall = 1 << 30;
  std::size_t filled = 0;
  for (std::size_t got = 1; got > 0 && filled < buffer.size(); filled += got) {
    got = read_some(buffer.subspan(filled, std::min(buffer.size() - filled, kMaxPerCall)));
  }
  position_ += filled;
  require_within_limit(position_);
  return filled;
}

std::size_t ByteSource::append_to(std::string& text, std::size_t max_count) {
  const std::size_t start = text.size();
  text.resize(start + max_count);
  text.resize(start + read(std::span(text).subspan(start)));
  return text.size() - start;
}

std::string ByteSource::read_header(std::size_t bytes) {
  std::string header = read_up_to(*this, bytes);
  require_data(header.size() == bytes, "it is truncated: it ends after {} bytes, within its header",
               position_);
  return header;
}

std::uint64_t ByteSource::skip(std::uint64_t max_count) {
  std::array<char, kChunkSize> chunk{};
  std::uint64_t skipped = 0;
  for (std::size_t got = 1; got > 0 && skipped < max_count; skipped += got) {
    got = read(std::span(chunk).first(std::min<std::uint64_t>(kChunkSize, max_count - skipped)));
  }
  return skipped;
}

std::uint64_t ByteSource::size_limit() const {
  const std::uint64_t packed = std::min(compressed_size(), limits::kUnpackedBytes);
  return std::clamp(packed * limits::kPackingRatio, limits::kFreelyUnpackedBytes,
                    limits::kUnpackedBytes);
}

void ByteSource::require_within_limit(std::uint64_t decompressed_bytes) const {
  require_data(decompressed_bytes <= limits::kUnpackedBytes,
               "its {} bytes exceed the limit of {} GiB", decompressed_bytes,
               limits::kUnpackedBytes >> 30);
  require_data(
      decompressed_bytes <= size_limit(),
      "its {} bytes decompress to {} or more, over the limit of {} times; if that is right, "
      "store it uncompressed",
      compressed_size(), decompressed_bytes, limits::kPackingRatio);
}

InputFile::InputFile(const fs::path& path) : file_(nullptr, gzclose) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  require_data(!error, "{}", error.message());
  require_data(fs::is_regular_file(status), "it is a {}, not a file",
               fs::is_directory(status) ? "directory" : "pipe or a device");
  compressed_size_ = fs::file_size(path);
  require_within_limit(compressed_size_);
  file_.reset(gzopen(path.c_str(), "rbe"));
  check_errno(file_ != nullptr);
  gzbuffer(file_.get(), std::min<std::uint64_t>(compressed_size_ + 8, kChunkSize));
}

std::string InputFile::peek(std::size_t max_count) {
  if (position() > 0) seek(0);
  std::string start = read_up_to(*this, max_count);
  seek(0);
  return start;
}

void InputFile::seek(std::uint64_t position) {
  const bool moved = position == 0
                         ? gzrewind(file_.get()) == 0
                         : gzseek(file_.get(), static_cast<z_off_t>(position), SEEK_SET) >= 0;
  check_errno(moved);
  set_position(position);
}

std::string InputFile::read_all() { return read_up_to(*this, UINT64_MAX); }

std::optional<std::uint64_t> InputFile::size() const {
  return gzdirect(file_.get()) != 0 ? std::optional(compressed_size_) : std::nullopt;
}

std::size_t InputFile::read_some(std::span<char> buffer) {
  const int got = gzread(file_.get(), buffer.data(), static_cast<unsigned>(buffer.size()));
  if (got > 0) return got;
  int status = Z_OK;
  gzerror(file_.get(), &status);
  check_errno(status != Z_ERRNO);
  require_data(status != Z_BUF_ERROR,
               "its gzip data is truncated at {} bytes, as after an interrupted download",
               compressed_size_);
  require_data(status == Z_OK, "its gzip data is corrupt");
  return 0;
}

}  // namespace flashcnn::io
