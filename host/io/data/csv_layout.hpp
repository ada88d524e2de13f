// How a CSV file is laid out: its separator, its header, and what each column holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/io/data/csv_lines.hpp"
#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

struct CsvTable {
  char separator = ',';
  std::vector<std::string> header{};  // Empty if there is none.
  std::int64_t header_line = 0;
  std::int64_t first_line = 0;  // Of data.
  int margin = 0;               // Empty columns to the left of the data.
  int width = 0;
  // A column whose cells each list a whole image, and the number of values in its first cell.
  std::optional<int> image_column{};
  int image_size = 0;
  std::optional<int> split_column{};  // Its cells name splits, like "Training" and "PublicTest".
};

// Looks past titles and notes for the first row of numbers.
CsvTable find_table(InputFile& file);

// The values of a cell such as "0 12 255" or "[0, 12, 255]".
Fields split_image_cell(std::string_view cell);

struct CsvColumns {
  std::vector<int> pixels;  // In the order of an image's numbers.
  std::optional<int> label{};
  int label_width = 1;                      // From `label` on, more than one column are one-hot.
  std::vector<std::uint64_t> dimensions{};  // Of an image: a flat row, unless the header says more.
};

CsvColumns assign_columns(InputFile& file, const CsvTable& table, const LoadContext& context);

}  // namespace flashcnn::io
