// Reads plain and gzip-compressed files within the size limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "host/io/bytes/errors.hpp"

struct gzFile_s;

namespace flashcnn::io {

class ByteSource {
 public:
  ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;
  virtual ~ByteSource() = default;

  // Fills `buffer` unless the end comes first, and returns the number of bytes.
  std::size_t read(std::span<char> buffer);
  // Likewise, appending to `text`.
  std::size_t append_to(std::string& text, std::size_t max_count);
  // Throws at a premature end of file. Allocates only as the bytes arrive.
  std::string read_header(std::size_t bytes);
  // Returns the number of bytes skipped.
  std::uint64_t skip(std::uint64_t max_count);

  [[nodiscard]] std::uint64_t position() const { return position_; }
  // The decompressed size, if it is known without decompressing.
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const = 0;
  [[nodiscard]] virtual std::uint64_t compressed_size() const = 0;

  [[nodiscard]] std::uint64_t size_limit() const;
  void require_within_limit(std::uint64_t decompressed_bytes) const;

 protected:
  void set_position(std::uint64_t position) { position_ = position; }

 private:
  virtual std::size_t read_some(std::span<char> buffer) = 0;

  std::uint64_t position_ = 0;
};

// A file, decompressed on the way if its content is gzip, whatever its name.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(const fs::path& path);

  // Returns the first bytes, and rewinds.
  std::string peek(std::size_t max_count);
  void seek(std::uint64_t position);
  std::string read_all();

  [[nodiscard]] std::optional<std::uint64_t> size() const override;
  [[nodiscard]] std::uint64_t compressed_size() const override { return compressed_size_; }

 private:
  std::size_t read_some(std::span<char> buffer) override;

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::uint64_t compressed_size_ = 0;
};

}  // namespace flashcnn::io
