// Images and labels from IDX and NumPy arrays.
#pragma once

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// An archive is searched for its labels and its splits.
Splits read_arrays(const fs::path& path, const LoadContext& context);

ClassLabels read_label_array(const fs::path& path, int image_count, const LoadContext& context);

// The number of elements per row of the file's widest array.
std::uint64_t measure_array_width(const fs::path& path);

// Whether it is an archive with test images among its arrays.
bool holds_test_split(const fs::path& file);

}  // namespace flashcnn::io
