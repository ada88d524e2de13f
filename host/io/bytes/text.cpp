#include "host/io/bytes/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

namespace flashcnn::io {

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  if (end == last) return number;
  if (*end != ',' || text.find('.') != std::string_view::npos) return std::nullopt;
  std::string with_point(text);
  with_point[end - text.data()] = '.';
  return to_number(with_point);
}

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  std::string input(bytes);
  std::string output(4 * input.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  std::size_t unread = input.size();
  std::size_t unwritten = output.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  iconv(converter, &from, &unread, &to, &unwritten);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  return output.substr(0, output.size() - unwritten);
}

std::string normalize_unicode(const std::string& text) {
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> normalized(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return normalized ? reinterpret_cast<const char*>(normalized.get()) : text;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMaxLength = 48;
  return fmt::format("'{}{}'", text.substr(0, kMaxLength), text.size() > kMaxLength ? "..." : "");
}

std::string list_some(std::span<const std::string> items) {
  constexpr std::size_t kMaxCount = 12;
  if (items.empty()) return "nothing";
  if (items.size() <= kMaxCount) return fmt::format("{}", fmt::join(items, ", "));
  return fmt::format("{} and {} more", fmt::join(items.first(kMaxCount), ", "),
                     items.size() - kMaxCount);
}

}  // namespace flashcnn::io
