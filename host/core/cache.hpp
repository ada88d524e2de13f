#pragma once

#include <cstdlib>
#include <filesystem>
#include <optional>

namespace flashcnn {

// Where downloads and compiled kernels are kept, if the user has a home.
inline std::optional<std::filesystem::path> get_cache_directory() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && cache[0] == '/') {
    return std::filesystem::path(cache) / "flashcnn";
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] == '\0') return std::nullopt;
  return std::filesystem::path(home) / ".cache/flashcnn";
}

}  // namespace flashcnn
