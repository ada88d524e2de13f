#include "host/io/data/csv.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "common/portable.hpp"
#include "host/core/huge_pages.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/data/csv_labels.hpp"
#include "host/io/data/csv_layout.hpp"
#include "host/io/data/images.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn::io {
namespace {

// A row's values are `bytes`, except at the indices in `exceptions`.
struct Row {
  struct Exception {
    int pixel_index;
    float number;
  };

  std::vector<std::uint8_t> bytes;
  std::vector<Exception> exceptions{};

  void set(int pixel_index, float x) {
    const bool is_byte = !std::signbit(x) && x <= 255 && x == std::floor(x);
    bytes[pixel_index] = is_byte ? static_cast<std::uint8_t>(x) : 0;
    if (!is_byte) exceptions.push_back({pixel_index, x});
  }
};

// Rows of numbers, kept as bytes for as long as they are bytes.
class Rows {
 public:
  explicit Rows(std::size_t expected_numbers)
      : bytes_(reserve_huge_pages<std::uint8_t>(expected_numbers)) {}

  void add(const Row& row) {
    if (row.exceptions.empty() && numbers_.empty()) {
      bytes_.insert(bytes_.end(), row.bytes.begin(), row.bytes.end());
      return;
    }
    if (numbers_.empty()) widen();
    const std::size_t start = numbers_.size();
    numbers_.insert(numbers_.end(), row.bytes.begin(), row.bytes.end());
    for (const auto& [pixel_index, number] : row.exceptions) numbers_[start + pixel_index] = number;
  }

  RawImages to_images(ImageLayout layout, const LoadContext& context) && {
    return arrange_images({.bytes = std::move(bytes_), .floats = std::move(numbers_)}, layout,
                          context);
  }

 private:
  void widen() {
    numbers_.assign(bytes_.begin(), bytes_.end());
    bytes_ = std::vector<std::uint8_t>();
  }

  std::vector<std::uint8_t> bytes_;
  std::vector<float> numbers_;
};

class RowParser {
 public:
  RowParser(const CsvTable& table, const CsvColumns& columns)
      : table_(&table),
        columns_(&columns),
        pixel_indices_(table.width, -1),
        runs_(table.width),
        row_{std::vector<std::uint8_t>(columns.pixels.size() + table.image_size)} {
    for (int pixel_index = 0; const int column : columns.pixels)
      pixel_indices_[column] = pixel_index++;
    for (int column = table.width - 1; column >= 0; --column) {
      const bool goes_on =
          column + 1 < table.width && pixel_indices_[column + 1] == pixel_indices_[column] + 1;
      runs_[column] = 1 + (goes_on ? runs_[column + 1] : 0);
    }
  }

  // Of the last line parsed.
  [[nodiscard]] const Row& get_row() const { return row_; }
  [[nodiscard]] std::span<const std::string_view> get_label_fields() const { return label_fields_; }
  [[nodiscard]] Part get_part() const { return part_; }

  void parse(std::string_view line, std::int64_t number) try {
    Fields fields(line, table_->separator);
    label_fields_.clear();
    row_.exceptions.clear();
    int column = 0;
    while (column < table_->width && !fields.done()) {
      const int pixel_index = pixel_indices_[column];
      std::size_t taken = 0;
      if (pixel_index < 0) {
        const std::string_view field = fields.next();
        if (columns_->label && in_range(column - *columns_->label, columns_->label_width)) {
          label_fields_.push_back(field);
        }
        if (column == table_->image_column) parse_image_cell(field, column);
        if (column == table_->split_column) {
          part_ = parse_name(field).part;
          require_data(part_ != Part::unnamed, "{} names no training, test or validation split",
                       excerpt(field));
        }
        require_data(column >= table_->margin || field.empty(),
                     "column {} has a value, but is empty on line {}", column + 1,
                     table_->first_line);
      } else {
        taken = fields.take_bytes(std::span(row_.bytes).subspan(pixel_index, runs_[column]));
        if (taken == 0) row_.set(pixel_index, parse_pixel(fields.next(), column));
      }
      column += std::max(static_cast<int>(taken), 1);
    }
    bool fits = column == table_->width;
    while (fits && !fields.done()) fits = fields.next().empty();
    if (!fits) {
      throw_data_error(
          "it has {} fields, and {} has {}", split_fields(line, table_->separator).size(),
          table_->header.empty() ? fmt::format("line {}", table_->first_line) : "the header",
          table_->width);
    }
  } catch (const DataError& error) {
    throw_data_error("line {}: {}", number, error.what());
  }

 private:
  void parse_image_cell(std::string_view cell, int column) {
    Fields values = split_image_cell(cell);
    int count = 0;
    while (!values.done() && count < table_->image_size) {
      count += static_cast<int>(values.take_bytes(std::span(row_.bytes).subspan(count)));
      if (count < table_->image_size) row_.set(count++, parse_pixel(values.next(), column));
    }
    require_data(values.done() && count == table_->image_size,
                 "column {} does not have {} values, as it has on line {}", column + 1,
                 table_->image_size, table_->first_line);
  }

  static float parse_pixel(std::string_view field, int column) {
    const auto number = to_number(field);
    if (!number || std::abs(*number) > std::numeric_limits<float>::max()) {
      throw_data_error(
          "column {} {}", column + 1,
          field.empty() ? "is empty" : fmt::format("is {}, not a finite number", excerpt(field)));
    }
    return static_cast<float>(*number);
  }

  const CsvTable* table_;
  const CsvColumns* columns_;
  std::vector<int> pixel_indices_;  // Each column's pixel index, or -1.
  // From each column on, the number of columns with consecutive pixel indices.
  std::vector<int> runs_;
  Row row_;
  std::vector<std::string_view> label_fields_;
  Part part_ = Part::train;
};

void log_layout(const CsvTable& table, const CsvColumns& columns, const LoadContext& context) {
  const auto name = [&](int column) {
    return fmt::format("column {}{}", column + 1,
                       table.header.empty() ? "" : " (" + excerpt(table.header[column]) + ")");
  };
  context.log_info(
      "CSV with {}, {}, and {} pixels separated by {}",
      table.header.empty() ? "no header" : fmt::format("a header on line {}", table.header_line),
      !columns.label            ? "no labels"
      : columns.label_width > 1 ? "one-hot labels from " + name(*columns.label)
                                : "the label in " + name(*columns.label),
      columns.pixels.size() + table.image_size,
      table.separator == '\t' ? "tabs" : excerpt({&table.separator, 1}));
  if (table.split_column) context.log_info("{} gives the split", name(*table.split_column));
  const auto unread = table.width - table.margin - std::ssize(columns.pixels) -
                      (columns.label ? columns.label_width : 0) - (table.image_column ? 1 : 0) -
                      (table.split_column ? 1 : 0);
  if (unread > 0)
    context.log_info("{} other column{} left out", unread, unread == 1 ? " is" : "s are");
}

}  // namespace

Splits read_csv(const fs::path& path, const LoadContext& context) {
  InputFile file(path);
  CsvTable table = find_table(file);
  const CsvColumns columns = assign_columns(file, table, context);
  if (context.uses_format_1) table.split_column.reset();
  log_layout(table, columns, context);
  const bool labelled = columns.label && context.needs_labels;

  struct PartRows {
    Rows rows{0};
    LabelColumn labels{};
    int count = 0;
  };
  // By `Part`. A number takes at least a digit and a separator.
  std::array<PartRows, 4> parts{PartRows{Rows(file.size().value_or(0) / 2)}};
  RowParser parser(table, columns);
  std::optional<ImageLayout> layout;
  std::uint64_t count = 0;
  Lines lines(file);
  while (const auto line = lines.next()) {
    if (lines.number() < table.first_line) continue;
    require_image_count(++count);
    parser.parse(*line, lines.number());
    PartRows& part = parts.at(static_cast<std::size_t>(parser.get_part()));
    part.rows.add(parser.get_row());
    ++part.count;
    if (labelled) part.labels.add(parser.get_label_fields(), lines.number());
    // Waiting for the second row reports a truncated first row by its length, not by its shape.
    if (count == 2) layout = infer_layout(columns.dimensions, context);
  }
  if (!layout) layout = infer_layout(columns.dimensions, context);
  layout->transposed = is_emnist(path.filename().string());

  auto& [train, unnamed, test, validation] = parts;
  if (test.count > 0 && validation.count > 0) {
    context.log_info("not used: {} validation rows", validation.count);
  }
  const auto finish = [&](PartRows& part) -> Split {
    if (part.count == 0) return {};
    return {std::move(part.rows).to_images(*layout, context),
            std::move(part.labels).finish(context)};
  };
  return {finish(train), finish(test.count > 0 ? test : validation)};
}

std::uint64_t measure_csv_width(const fs::path& path) {
  InputFile file(path);
  const CsvTable table = find_table(file);
  return table.width + table.image_size;
}

bool has_split_column(const fs::path& path) try {
  InputFile file(path);
  return find_table(file).split_column.has_value();
} catch (const DataError&) {
  return false;
}

}  // namespace flashcnn::io
