// Data sets that are known by name: where they are kept, and their download.
#pragma once

#include <optional>
#include <string>

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// The user's own copy, under $FLASHCNN_DATA.
std::optional<fs::path> find_own_copy(const std::string& name);

bool can_download(const std::string& name);

// Returns the data set's cache directory, after downloading the files that are missing or, with
// `verify`, have the wrong checksum. No file enters the cache before its checksum has matched.
fs::path fill_cache(const std::string& name, bool verify, const LoadContext& context);

}  // namespace flashcnn::io
