#include "host/cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

namespace flashcnn::cli {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";
bool progress_is_showing = false;

// As ASCII, with U+FFFD for each byte sequence that is not UTF-8.
std::string serialize(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

std::string escape_control_characters(std::string_view raw) {
  if (std::ranges::all_of(raw, [](char c) { return c >= ' ' && c <= '~'; }))
    return std::string(raw);
  const auto text = Json::parse(serialize(raw)).get<std::string>();
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(text[at]); };
    const bool is_c1 = byte(i) == 0xc2 && byte(i + 1) < 0xa0;
    if (is_c1) ++i;
    shown += is_c1 || byte(i) < ' ' || byte(i) == 0x7f ? fmt::format("\\x{:02x}", byte(i))
                                                       : text.substr(i, 1);
  }
  return shown;
}

void write_line(std::FILE* stream, std::string line) {
  if (std::exchange(progress_is_showing, false)) std::fputs(kEraseLine, stderr);
  if (stream == stderr) std::fflush(stdout);  // Keeps their order where both go to one file.
  line += '\n';
  std::fputs(line.c_str(), stream);
}

}  // namespace

void Console::print_buffered_lines() {
  if (muted_) buffered_lines_.clear();
  for (const std::string& line : buffered_lines_)
    write_line(json_ ? stderr : stdout, escape_control_characters(line));
  buffered_lines_.clear();
}

void Console::emit(const Json& line) {
  print_buffered_lines();
  if (json_ && !muted_) write_line(stdout, serialize(line));
}

void Console::flush() {
  print_buffered_lines();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write standard output");
  }
}

void Console::show_progress(std::string_view before, double fraction, std::string_view after) {
  constexpr int kBarWidth = 24;
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) return;
  const std::string line =
      fmt::format("{} [{:<{}}] {:3.0f}%  {}", before,
                  std::string(static_cast<std::size_t>(fraction * kBarWidth), '='), kBarWidth,
                  100 * fraction, after);
  // A line that wraps cannot be erased.
  const std::size_t max_width = terminal.ws_col > 0 ? terminal.ws_col - 1 : line.size();
  std::fputs((kEraseLine + line.substr(0, max_width)).c_str(), stderr);
  progress_is_showing = true;
}

void Console::log_to_stderr(const std::string& line) {
  write_line(stderr, escape_control_characters(line));
}

std::string format_count(long long number) { return fmt::to_string(fmt::group_digits(number)); }

}  // namespace flashcnn::cli
