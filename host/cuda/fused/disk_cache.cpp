#include "host/cuda/fused/disk_cache.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "host/core/cache.hpp"

namespace flashcnn::cuda::fused {
namespace {

namespace fs = std::filesystem;

std::string compute_hash(std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(text));
}

// The first line of a cached file.
std::string format_checksum(std::string_view code) { return "// " + compute_hash(code); }

std::optional<std::string> read_cached(const fs::path& path) {
  std::ifstream file(path);
  std::string checksum;
  std::ostringstream code;
  if (!std::getline(file, checksum) || !(code << file.rdbuf()) ||
      checksum != format_checksum(code.view())) {
    return std::nullopt;
  }
  return std::move(code).str();
}

// A cache that cannot be written only costs the next run its time.
void write_cached(const fs::path& path, const std::string& code) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path temporary = fmt::format("{}.{}", path.string(), getpid());
  if ((std::ofstream(temporary) << format_checksum(code) << '\n' << code).flush()) {
    fs::rename(temporary, path, ignored);
  }
  fs::remove(temporary, ignored);
}

}  // namespace

std::string read_or_compile(std::string_view key, std::string_view extension,
                            const std::function<std::string()>& compile) {
  const std::optional<fs::path> directory = get_cache_directory();
  if (!directory) return compile();
  const fs::path path = *directory / "kernels" / compute_hash(key).append(extension);
  if (auto cached = read_cached(path)) return *std::move(cached);
  std::string code = compile();
  write_cached(path, code);
  return code;
}

}  // namespace flashcnn::cuda::fused
