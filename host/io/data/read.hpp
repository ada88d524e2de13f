// From a name or a path to a data set: picks the reader, and joins the splits.
#pragma once

#include <string>

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// A single split is returned as `train`, whatever its name.
Dataset read_dataset(const fs::path& data, const LoadContext& context);

// The absolute path or the name that identifies `data` from any working directory.
std::string get_location(const fs::path& data);

}  // namespace flashcnn::io
