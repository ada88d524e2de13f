#pragma once

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "host/core/require.hpp"

namespace flashcnn::io {

namespace fs = std::filesystem;

template <class... Args>
[[noreturn]] void throw_data_error(fmt::format_string<Args...> message, Args&&... args) {
  fail<DataError>(message, std::forward<Args>(args)...);
}

template <class... Args>
void require_data(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) throw_data_error(message, std::forward<Args>(args)...);
}

inline std::string get_errno_message() { return std::generic_category().message(errno); }

// Checks the result of a call that sets `errno`.
inline void check_errno(bool succeeded) {
  if (!succeeded) throw_data_error("{}", get_errno_message());
}

// Runs `work`, and prefixes any error with `error_context`. Every error becomes a `DataError`,
// because an invalid shape or setting in a file is not the caller's fault.
template <class Work>
auto with_error_context(const std::string& error_context, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw_data_error("{}: {}", error_context, error.what());
  } catch (const fs::filesystem_error& error) {
    throw_data_error("{}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace flashcnn::io
