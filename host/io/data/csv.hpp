#pragma once

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// An image per row, with or without a header and a label. A column may give each row's split.
Splits read_csv(const fs::path& path, const LoadContext& context);

// A label per row: alone, after a row id, or one-hot.
ClassLabels read_label_csv(const fs::path& path, int image_count, const LoadContext& context);

// The number of values in a row.
std::uint64_t measure_csv_width(const fs::path& path);

// False too if the file cannot be read.
bool has_split_column(const fs::path& path);

}  // namespace flashcnn::io
