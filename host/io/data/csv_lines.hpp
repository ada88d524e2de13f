// A CSV file's lines, and a line's fields.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/bytes/byte_source.hpp"

namespace flashcnn::io {

// From the start of the file, ending in LF, CRLF or CR.
class Lines {
 public:
  explicit Lines(InputFile& file);

  // The next line with more in it than blanks, separators or a code fence. Valid until the next.
  std::optional<std::string_view> next();
  // Of that line, from 1.
  [[nodiscard]] std::int64_t number() const { return number_; }

 private:
  std::optional<std::string_view> next_line();
  bool refill();

  InputFile* file_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::int64_t number_ = 0;
  bool after_cr_ = false;
};

class Fields {
 public:
  // A space as the separator stands for any number of them.
  Fields(std::string_view line, char separator);

  [[nodiscard]] bool done() const { return done_; }
  // Without its quotes and the blanks around it. A quote within it is still doubled.
  std::string_view next();

  // Takes fields for as long as they are plain numbers from 0 to 255, as nearly all are, and there
  // is capacity for them. Returns how many.
  std::size_t take_bytes(std::span<std::uint8_t> bytes);

 private:
  std::string_view rest_;
  char separator_;
  bool done_ = false;
};

// Without the empty ones at the end.
std::vector<std::string_view> split_fields(std::string_view line, char separator);

}  // namespace flashcnn::io
