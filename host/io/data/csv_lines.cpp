#include "host/io/data/csv_lines.hpp"

#include <array>
#include <cstring>

#include <flashcnn/files.hpp>

#include "host/io/bytes/text.hpp"

namespace flashcnn::io {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

// A window at a time, so that the search for one kind of line end never runs far past the other.
std::size_t find_line_end(std::string_view text, std::size_t from) {
  constexpr std::size_t kWindow = 2048;
  for (; from < text.size(); from += kWindow) {
    const std::string_view window = text.substr(from, kWindow);
    const std::size_t lf = window.find('\n');
    const std::size_t end = std::min(lf, window.substr(0, lf).find('\r'));
    if (end != kNone) return from + end;
  }
  return kNone;
}

}  // namespace

Lines::Lines(InputFile& file) : file_(&file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (file.peek(kByteOrderMark.size()) == kByteOrderMark) file.skip(kByteOrderMark.size());
}

std::optional<std::string_view> Lines::next() {
  while (const auto line = next_line()) {
    if (line->find_first_not_of(" \t,;|\"") != kNone && !line->starts_with("```")) return line;
  }
  return std::nullopt;
}

std::optional<std::string_view> Lines::next_line() {
  if (start_ == buffer_.size() && !refill()) return std::nullopt;
  if (after_cr_ && buffer_[start_] == '\n') ++start_;
  std::size_t end = find_line_end(buffer_, start_);
  while (end == kNone) {
    const std::size_t searched = buffer_.size() - start_;
    require_data(searched <= limits::kCsvLineBytes, "line {} exceeds the limit of {} MiB",
                 number_ + 1, limits::kCsvLineBytes >> 20);
    if (!refill()) buffer_ += '\n';
    end = find_line_end(buffer_, searched);
  }
  const std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
  after_cr_ = buffer_[end] == '\r';
  start_ = end + 1;
  ++number_;
  return line;
}

bool Lines::refill() {
  constexpr std::size_t kChunkSize = 1 << 17;
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  file_->append_to(buffer_, kChunkSize);
  return buffer_.size() > kept;
}

Fields::Fields(std::string_view line, char separator) : rest_(line), separator_(separator) {}

std::string_view Fields::next() {
  const std::string_view blanks = separator_ == '\t' ? " " : " \t";
  rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
  std::size_t closing = 0;
  if (rest_.starts_with('"')) {
    do {
      closing = rest_.find('"', closing + 1);
      require_data(closing != kNone, "a quote is not closed on its line");
    } while (rest_.substr(++closing).starts_with('"'));
  }
  const std::size_t end = rest_.find(separator_, closing);
  const std::string_view field = trim(rest_.substr(0, end));
  done_ = end == kNone;
  rest_.remove_prefix(done_ ? rest_.size() : end + 1);
  return closing > 0 && closing == field.size() ? trim(field.substr(1, closing - 2)) : field;
}

std::size_t Fields::take_bytes(std::span<std::uint8_t> bytes) {
  constexpr std::size_t kRun = 4;  // Of zeros, which are most of an image and are taken together.
  const char separator = separator_;
  const std::array<char, 2 * kRun> zeros = {'0', separator, '0', separator,
                                            '0', separator, '0', separator};
  const auto digit = [](char c) { return static_cast<unsigned>(c - '0'); };
  std::string_view rest = rest_;
  std::size_t taken = 0;
  while (taken < bytes.size() && rest.size() >= zeros.size()) {
    if (taken + kRun <= bytes.size() && std::memcmp(rest.data(), zeros.data(), zeros.size()) == 0) {
      std::memset(&bytes[taken], 0, kRun);
      taken += kRun;
      rest.remove_prefix(zeros.size());
      continue;
    }
    std::size_t length = 0;
    unsigned value = 0;
    while (length < 3 && digit(rest[length]) <= 9) value = 10 * value + digit(rest[length++]);
    if (length == 0 || value > 255 || rest[length] != separator) break;
    bytes[taken++] = value;
    rest.remove_prefix(length + 1);
  }
  rest_ = rest;
  return taken;
}

std::vector<std::string_view> split_fields(std::string_view line, char separator) {
  std::vector<std::string_view> all;
  for (Fields fields(line, separator); !fields.done();) {
    require_data(all.size() <= limits::kCsvColumns, "it exceeds the limit of {} columns",
                 limits::kCsvColumns);
    all.push_back(fields.next());
  }
  while (!all.empty() && all.back().empty()) all.pop_back();
  return all;
}

}  // namespace flashcnn::io
