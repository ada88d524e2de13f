// Where a checkpoint's data is. People share checkpoints, so the file names no directory.
#pragma once

#include <string>

#include "host/io/bytes/errors.hpp"

namespace flashcnn::io {

struct StoredLocation {
  std::string name;   // Of a named data set, or "./" and the last component of a path.
  std::string key{};  // Of the full path in the user's cache. Empty for data beside the checkpoint.
};

// Writes the cache entry, if there is a writable cache.
StoredLocation store_location(const std::string& location, const fs::path& checkpoint_file);

// The cached path; or else the name beside the checkpoint or, failing that, in the working
// directory.
std::string resolve_location(const StoredLocation& stored, const fs::path& checkpoint_file);

}  // namespace flashcnn::io
