#include "host/io/checkpoint/data_location.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include <flashcnn/files.hpp>

#include "host/core/cache.hpp"

namespace flashcnn::io {
namespace {

std::optional<fs::path> get_cache_entry(const std::string& key) {
  const std::optional<fs::path> cache = get_cache_directory();
  const auto is_hex_digit = [](unsigned char c) { return std::isxdigit(c) != 0; };
  if (!cache || key.empty() || !std::ranges::all_of(key, is_hex_digit)) return std::nullopt;
  return *cache / "locations" / key;
}

std::string read_cache_entry(const std::string& key) {
  std::string location;
  if (const auto entry = get_cache_entry(key)) std::getline(std::ifstream(*entry), location, '\0');
  return location;
}

fs::path get_directory(const fs::path& file) {
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(file, error), error).parent_path();
}

}  // namespace

StoredLocation store_location(const std::string& location, const fs::path& checkpoint_file) {
  const fs::path path = location;
  if (!path.is_absolute()) return {location};
  StoredLocation stored{"./" + path.filename().string()};
  if (path.parent_path() == get_directory(checkpoint_file)) return stored;
  stored.key = fmt::format("{:016x}", std::hash<std::string>()(location));
  const std::optional<fs::path> entry = get_cache_entry(stored.key);
  if (!entry || read_cache_entry(stored.key) == location) return stored;
  std::error_code error;
  fs::create_directories(entry->parent_path(), error);
  try {
    write_atomically(*entry, std::array{std::string_view(location)});
  } catch (const DataError&) {
    stored.key.clear();  // A read-only cache must not make the save fail.
  }
  return stored;
}

std::string resolve_location(const StoredLocation& stored, const fs::path& checkpoint_file) {
  if (!stored.name.starts_with("./")) return stored.name;
  std::error_code error;
  const fs::path name = fs::path(stored.name).filename();
  const fs::path cached = read_cache_entry(stored.key);
  const fs::path beside = get_directory(checkpoint_file) / name;
  // The start of some files' names is a location too, and does not exist itself.
  for (const fs::path& path : {cached, beside, fs::current_path(error) / name}) {
    if (fs::exists(path, error)) return fs::weakly_canonical(path, error);
  }
  return cached.empty() ? beside : cached;
}

}  // namespace flashcnn::io
