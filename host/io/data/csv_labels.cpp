#include "host/io/data/csv_labels.hpp"

#include <algorithm>
#include <set>

#include "host/io/bytes/text.hpp"
#include "host/io/data/csv.hpp"
#include "host/io/data/csv_lines.hpp"

namespace flashcnn::io {

std::optional<int> decode_one_hot(std::span<const std::string_view> fields) {
  if (std::ranges::count(fields, 0.0, to_number) != std::ssize(fields) - 1) return std::nullopt;
  const auto one = std::ranges::find(fields, 1.0, to_number);
  return one == fields.end() ? std::nullopt : std::optional(static_cast<int>(one - fields.begin()));
}

void LabelColumn::add(std::span<const std::string_view> fields, std::int64_t line) try {
  if (fields.size() > 1) {
    const std::optional<int> index = decode_one_hot(fields);
    if (!index) throw_data_error("its {} label columns are not one-hot", fields.size());
    return labels_.add_number(*index);
  }
  std::string name(fields.front());
  if (const auto number = to_number(name)) {
    format_integer_label(*number);
    ++number_count_;
    return labels_.add_name(name);
  }
  for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos;) name.erase(at++, 1);
  labels_.add_name(name);
  ++texts_.try_emplace(name, Use{line}).first->second.count;
} catch (const DataError& error) {
  throw_data_error("line {}: {}", line, error.what());
}

ClassLabels LabelColumn::finish(const LoadContext& context) && {
  ClassLabels labels = std::move(labels_).finish();
  const bool mostly_numbers = 2 * number_count_ >= std::ssize(labels.indices);
  for (const auto& [name, use] : texts_) {
    const bool is_error = name.size() > 3 && name.starts_with('#') &&
                          std::string_view("!?A").find(name.back()) != std::string_view::npos;
    const bool is_missing = is_one_of(lowercase(name), {"nan", "na", "n/a", "null", "none", "inf"});
    const bool is_typo = mostly_numbers && (is_missing || use.count == 1);
    require_data(!is_error && !is_typo, "line {}: the label {} is {}", use.first_line,
                 excerpt(name),
                 is_error ? "a spreadsheet's error" : "not a number, as the others are");
  }
  std::vector<std::string> names = labels.class_names;
  for (std::string& name : names) {
    if (const auto number = to_number(name)) name = format_integer_label(*number);
  }
  if (context.uses_format_1 || std::set(names.begin(), names.end()).size() == names.size()) {
    labels.class_names = std::move(names);
  } else {
    context.log_info("labels with the same value and different spellings are separate classes: {}",
                     list_some(sort_class_names(labels.class_names)));
  }
  return labels;
}

ClassLabels read_label_csv(const fs::path& path, int image_count, const LoadContext& context) {
  InputFile file(path);
  std::int64_t row_count = 0;
  std::int64_t one_hot_count = 0;
  std::size_t width = 0;
  char separator = ',';
  std::vector<std::string> first_row;
  std::set<std::string> first_column;
  for (Lines lines(file); const auto line = lines.next(); ++row_count) {
    const std::size_t position = line->find_first_of(",;\t");
    if (row_count == 0 && position != std::string_view::npos) separator = (*line)[position];
    const std::vector<std::string_view> fields = split_fields(*line, separator);
    if (row_count == 0) first_row.assign(fields.begin(), fields.end());
    one_hot_count += decode_one_hot(fields) ? 1 : 0;
    width = fields.size();
    if (width == 2) first_column.emplace(fields.front());
  }
  // The count tells a header from a label, even pandas' header "0".
  const bool has_header =
      row_count > image_count || std::ranges::count(first_row, "label", lowercase) > 0;
  require_data(row_count - (has_header ? 1 : 0) == image_count, "it has {} rows for {} images",
               row_count, image_count);
  std::size_t label_column = 0;
  const bool is_one_hot = width > 1 && one_hot_count >= image_count;
  if (width > 1 && !is_one_hot) {
    const bool is_named = has_header && std::ranges::count_if(first_row, is_label_name) == 1;
    require_data(is_named || std::ssize(first_column) >= image_count,
                 "any of its {} columns could be the label; name that column 'label'", width);
    label_column =
        is_named ? std::ranges::find_if(first_row, is_label_name) - first_row.begin() : 1;
    context.log_info("the labels are column {}, in the order of the images", label_column + 1);
  }
  LabelColumn labels;
  Lines lines(file);
  if (has_header) lines.next();
  while (const auto line = lines.next()) {
    const std::vector<std::string_view> fields = split_fields(*line, separator);
    require_data(is_one_hot ? fields.size() == width
                            : label_column < fields.size() && fields.size() <= width,
                 "line {}: it has {} fields, and the last row has {}", lines.number(),
                 fields.size(), width);
    labels.add(std::span(fields).subspan(label_column, is_one_hot ? width : 1), lines.number());
  }
  return std::move(labels).finish(context);
}

}  // namespace flashcnn::io
