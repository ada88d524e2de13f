// All that the command prints. Control characters in file names and labels never reach a terminal.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "host/cli/json.hpp"

namespace flashcnn::cli {

class Console {
 public:
  void use_json() { json_ = true; }
  [[nodiscard]] bool json() const { return json_; }
  // Suppresses all later output but that of `log_to_stderr`.
  void mute() { muted_ = true; }

  // Prints a line of text to standard output or, with --json, to standard error.
  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    log_info(format, std::forward<Args>(args)...);
    print_buffered_lines();
  }
  // Buffers a line until the next output, so that an earlier failure prints only its error.
  template <class... Args>
  void log_info(fmt::format_string<Args...> format, Args&&... args) {
    buffered_lines_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }
  // Prints one JSON line, if --json was given.
  void emit(const Json& line);
  // Throws if standard output cannot be written.
  void flush();

  // Draws a progress bar on a terminal. The next output erases it.
  static void show_progress(std::string_view before, double fraction, std::string_view after);
  // Writes to standard error without buffering.
  static void log_to_stderr(const std::string& line);
  static void log_error(const std::string& message) { log_to_stderr("flashcnn: " + message); }

 private:
  void print_buffered_lines();

  bool json_ = false;
  bool muted_ = false;
  std::vector<std::string> buffered_lines_;
};

// Formats 60000 as "60,000".
std::string format_count(long long number);

}  // namespace flashcnn::cli
