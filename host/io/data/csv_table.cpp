#include <algorithm>
#include <cmath>
#include <set>

#include "host/io/bytes/text.hpp"
#include "host/io/data/csv_layout.hpp"

namespace flashcnn::io {
namespace {

constexpr int kMaxPreambleLines = 64;

// Uses the longest of the first lines, which is the header or a row. Commas have the lowest
// priority, because they may be decimal commas.
char find_separator(InputFile& file) {
  constexpr std::string_view kCandidates = "\t;|,";
  std::string longest;
  Lines lines(file);
  for (int read = 0; read < kMaxPreambleLines; ++read) {
    const auto line = lines.next();
    if (!line) break;
    const bool has_numbers =
        std::ranges::count_if(*line, [](char c) { return c >= '0' && c <= '9'; }) > 1;
    if (has_numbers && !line->starts_with('#') && line->size() > longest.size()) longest = *line;
  }
  const auto count = [&](char c) { return std::ranges::count(longest, c); };
  const auto max_count = count(std::ranges::max(kCandidates, {}, count));
  if (max_count == 0) return ' ';
  return *std::ranges::find_if(kCandidates, [&](char c) { return 2 * count(c) >= max_count; });
}

// 0 unless the cell lists several numbers.
int count_listed_values(std::string_view cell) {
  constexpr int kMinImageSize = 4;
  if (cell.size() < 2 * kMinImageSize - 1 || cell.find('"') != std::string_view::npos) return 0;
  int count = 0;
  for (Fields values = split_image_cell(cell); !values.done(); ++count) {
    if (!to_number(values.next())) return 0;
  }
  return count < kMinImageSize ? 0 : count;
}

struct RowStatistics {
  int filled = 0;
  int numbers = 0;
  int counting = 0;  // Values that are close to their column index.
  bool has_label = false;
  std::optional<int> image_column;

  explicit RowStatistics(std::span<const std::string_view> fields) {
    for (std::size_t column = 0; column < fields.size(); ++column) {
      const auto number = to_number(fields[column]);
      if (!number && count_listed_values(fields[column]) > 0) image_column = column;
      filled += fields[column].empty() ? 0 : 1;
      numbers += number ? 1 : 0;
      counting += number && std::abs(*number - static_cast<double>(column)) <= 2 ? 1 : 0;
      has_label = has_label || lowercase(fields[column]) == "label";
    }
  }

  // pandas names its columns 0, 1, 2... unless told otherwise.
  [[nodiscard]] bool is_numbered_header() const {
    constexpr int kUnlikelyInAnImage = 16;
    return counting >= numbers - 1 && (has_label || counting >= kUnlikelyInAnImage);
  }
  [[nodiscard]] bool is_row() const {
    return (numbers >= 2 && 2 * numbers > filled) || image_column;
  }
};

struct Heading {
  std::int64_t line;
  RowStatistics statistics;
  std::string text;
};

// pandas renames a second column "0" to "0.1".
void restore_repeated_names(std::vector<std::string>& header) {
  const std::set<std::string> names(header.begin(), header.end());
  for (std::string& name : header) {
    const std::string base = name.substr(0, name.size() - 2);
    if (name.ends_with(".1") && to_number(base) && names.contains(base)) name = base;
  }
}

void find_special_columns(CsvTable& table, const RowStatistics& statistics,
                          std::span<const std::string_view> fields) {
  if (statistics.image_column &&
      count_listed_values(fields[*statistics.image_column]) > statistics.numbers) {
    table.image_column = statistics.image_column;
    table.image_size = count_listed_values(fields[*statistics.image_column]);
  }
  for (std::size_t column = 0; column < std::min(table.header.size(), fields.size()); ++column) {
    if (is_one_of(lowercase(table.header[column]),
                  {"usage", "split", "set", "subset", "partition"}) &&
        parse_name(fields[column]).part != Part::unnamed) {
      table.split_column = column;
    }
  }
}

}  // namespace

Fields split_image_cell(std::string_view cell) {
  return {trim(cell, " []"), cell.find(',') == std::string_view::npos ? ' ' : ','};
}

CsvTable find_table(InputFile& file) {
  CsvTable table{find_separator(file)};
  std::optional<Heading> heading;
  Lines lines(file);
  for (int read = 0; read < kMaxPreambleLines; ++read) {
    const auto line = lines.next();
    if (!line) break;
    // NumPy writes its header as a comment.
    const bool comment = line->starts_with("# ");
    const std::string_view text = line->substr(comment ? 2 : 0);
    const auto fields = with_error_context(fmt::format("line {}", lines.number()),
                                           [&] { return split_fields(text, table.separator); });
    const RowStatistics statistics(fields);
    const bool has_header = heading && 2 * heading->statistics.filled > statistics.filled;
    if (comment || !statistics.is_row() || (!has_header && statistics.is_numbered_header())) {
      // Titles, groups and units have fewer names than the header, or none for the label.
      const auto get_priority = [](const RowStatistics& c) {
        return c.filled * (c.has_label ? 2 : 1);
      };
      if (!heading || get_priority(statistics) >= get_priority(heading->statistics)) {
        heading = {lines.number(), statistics, std::string(text)};
      }
      continue;
    }

    table.first_line = lines.number();
    table.width = static_cast<int>(fields.size());
    while (fields[table.margin].empty()) ++table.margin;
    if (has_header) {
      const auto names = split_fields(heading->text, table.separator);
      table.header.assign(names.begin(), names.end());
      // R's write.table quotes the row names, and gives their column no name.
      const bool has_row_names = fields.size() == names.size() + 1 && text.starts_with('"') &&
                                 std::ranges::count(text, '"') < std::ssize(fields);
      if (has_row_names) table.header.insert(table.header.begin(), "");
      restore_repeated_names(table.header);
      table.header_line = heading->line;
      table.width = static_cast<int>(table.header.size());
      table.margin = 0;
    }
    find_special_columns(table, statistics, fields);
    return table;
  }
  throw_data_error("it has no rows of numbers{}, so it is not a CSV file of images",
                   lines.next() ? fmt::format(" in its first {} lines", kMaxPreambleLines) : "");
}

}  // namespace flashcnn::io
