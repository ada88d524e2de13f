#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "common/portable.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/data/csv_labels.hpp"
#include "host/io/data/csv_layout.hpp"
#include "host/io/data/images.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn::io {
namespace {

constexpr std::string_view kRemedy = "say which with --label-column";

// "Pixel12" has the pattern "pixel#" and the number 12.
struct ColumnName {
  std::string pattern;
  std::vector<double> numbers;

  explicit ColumnName(std::string_view name) {
    for (const char c : lowercase(name)) {
      const bool digit = c >= '0' && c <= '9';
      if (digit && (numbers.empty() || !pattern.ends_with('#'))) {
        pattern += '#';
        numbers.push_back(0);
      }
      if (digit) numbers.back() = 10 * numbers.back() + (c - '0');
      if (!digit) pattern += c == '#' ? '_' : c;
    }
  }
};

bool is_row_id_name(std::string_view name) {
  const std::vector<std::string> words = split_words(name);
  return words.empty() || words.front() == "unnamed" ||
         is_one_of(words.back(), {"id", "imageid", "index", "file", "filename", "path"});
}

std::optional<int> chosen_label(const CsvTable& table, const std::string& choice) {
  if (choice == "none") return std::nullopt;
  if (choice == "first") return table.margin;
  if (choice == "last") return table.width - 1;
  if (const auto number = to_number(choice)) {
    require_data(*number >= 1 && *number <= table.width && *number == std::floor(*number),
                 "it has columns 1 to {}, and no column {}", table.width, choice);
    return static_cast<int>(*number) - 1;
  }
  const auto named = std::ranges::find(table.header, lowercase(choice), lowercase);
  require_data(named != table.header.end(), "it has no column named {}", excerpt(choice));
  return static_cast<int>(named - table.header.begin());
}

std::optional<int> named_label(const CsvTable& table, std::span<const int> others) {
  const auto those = [&](auto fits) {
    std::vector<int> columns;
    std::ranges::copy_if(others, std::back_inserter(columns),
                         [&](int column) { return fits(table.header[column]); });
    return columns;
  };
  std::vector<int> candidates = those([](const auto& name) { return lowercase(name) == "label"; });
  if (candidates.empty()) candidates = those(is_label_name);
  if (candidates.empty()) candidates = those(std::not_fn(is_row_id_name));
  if (candidates.empty()) return std::nullopt;
  if (candidates.size() > 1) {
    throw_data_error("the label could be the column {} or {}; {}",
                     excerpt(table.header[candidates[0]]), excerpt(table.header[candidates[1]]),
                     kRemedy);
  }
  return candidates.front();
}

// Pixels are the columns with numbered names; if there are none, all but the label and row ids.
CsvColumns columns_by_name(const CsvTable& table, bool find_label) {
  const std::vector<ColumnName> names(table.header.begin(), table.header.end());
  std::map<std::string_view, int> uses;
  for (const ColumnName& name : names) uses[name.pattern] += name.numbers.empty() ? 0 : 1;
  std::erase_if(uses, [](const auto& use) { return use.second < 2; });

  CsvColumns columns;
  std::vector<int> others;
  for (int column = 0; column < table.width; ++column) {
    if (column == table.split_column) continue;
    const std::string& name = table.header[column];
    const bool pixel = table.image_column ? column == table.image_column
                       : uses.empty()     ? !is_label_name(name) && !is_row_id_name(name)
                                          : uses.contains(names[column].pattern);
    (pixel ? columns.pixels : others).push_back(column);
  }
  if (find_label) columns.label = named_label(table, others);
  if (uses.size() != 1 || table.image_column || columns.pixels.empty()) return columns;

  const auto numbers = [&](int column) -> const auto& { return names[column].numbers; };
  std::vector<int> sorted = columns.pixels;
  std::ranges::stable_sort(sorted, {}, numbers);
  // Names that repeat, as where the label too is called 0, say nothing about order.
  if (std::ranges::adjacent_find(sorted, {}, numbers) != sorted.end()) return columns;
  const auto& first = numbers(sorted.front());
  const auto& last = numbers(sorted.back());
  const bool row_by_column = uses.begin()->first == "#x#";
  if (first.size() == 1 || row_by_column) columns.pixels = sorted;
  if (row_by_column && last[1] >= first[1] &&
      (last[0] - first[0] + 1) * (last[1] - first[1] + 1) == static_cast<double>(sorted.size())) {
    columns.dimensions = {static_cast<std::uint64_t>(last[0] - first[0] + 1),
                          static_cast<std::uint64_t>(last[1] - first[1] + 1)};
  }
  return columns;
}

// The first or the last column, as a candidate for the label.
struct Edge {
  int column, neighbour;
  double rows = 0, texts = 0, fractions = 0, like_neighbour = 0;
  std::set<double> values{};

  void add(std::span<const std::string_view> fields) {
    const auto number = to_number(fields[column]);
    rows += 1;
    texts += number ? 0 : 1;
    fractions += number && *number != std::floor(*number) ? 1 : 0;
    like_neighbour += number && number == to_number(fields[neighbour]) ? 1 : 0;
    if (number && values.size() < limits::kClasses) values.insert(*number);
  }
  [[nodiscard]] double agreement() const { return like_neighbour / rows; }
  [[nodiscard]] double largest() const { return values.empty() ? 0 : *values.rbegin(); }
};

// Heuristics for `a` being the label and `b` a pixel, strongest first. A corner pixel is mostly
// background, like its neighbour; otherwise it has more distinct and larger values than a label.
using LabelHeuristic = bool (*)(const Edge& a, const Edge& b);
constexpr std::array<LabelHeuristic, 6> kHeuristics = {
    [](const Edge& a, const Edge& b) { return 2 * a.texts > a.rows && 2 * b.texts < b.rows; },
    [](const Edge& a, const Edge& b) {
      return a.values.size() > 2 && a.agreement() < 0.4 && b.agreement() > 0.8;
    },
    [](const Edge& a, const Edge& b) { return a.fractions == 0 && b.fractions > 1; },
    [](const Edge& a, const Edge& b) { return a.agreement() + 0.25 <= b.agreement(); },
    [](const Edge& a, const Edge& b) {
      return a.agreement() < 1 && b.agreement() == 1 && b.values.size() == 1;
    },
    [](const Edge& a, const Edge& b) {
      return a.values.size() > 1 && 2 * a.values.size() <= b.values.size() &&
             a.largest() < b.largest();
    },
};

// The heuristics that also hold for the first rows of a file that is sorted by label.
constexpr auto kConclusive = std::span(kHeuristics).first<2>();
constexpr std::uint64_t kMinRows = 256;

// Applies the heuristics to up to `max_rows` rows. Returns the edge column that is the label, if
// any.
std::optional<Edge> label_by_content(InputFile& file, const CsvTable& table,
                                     std::span<const int> columns,
                                     std::span<const LabelHeuristic> all_heuristics,
                                     std::uint64_t max_rows) {
  Edge first{columns.front(), columns[1]};
  Edge last{columns.back(), columns[columns.size() - 2]};
  const auto weigh = [&](std::span<const LabelHeuristic> heuristics) -> std::optional<Edge> {
    for (const LabelHeuristic prefers : heuristics) {
      if (prefers(first, last)) return first;
      if (prefers(last, first)) return last;
    }
    return std::nullopt;
  };

  Lines lines(file);
  std::uint64_t rows = 0;
  for (auto line = lines.next(); line && rows < max_rows; line = lines.next()) {
    if (lines.number() < table.first_line) continue;
    const auto fields = with_error_context(fmt::format("line {}", lines.number()),
                                           [&] { return split_fields(*line, table.separator); });
    if (std::ssize(fields) != table.width)
      return Edge{first.column, first.neighbour};  // The reader rejects this line.
    first.add(fields);
    last.add(fields);
    ++rows;
    if (rows < kMinRows || !std::has_single_bit(rows)) continue;
    if (auto label = weigh(kConclusive)) return label;
  }
  return weigh(all_heuristics);
}

// A label and one pixel too few are as many columns as an image without a label.
void reject_hidden_label(InputFile& file, const CsvTable& table, std::span<const int> columns) {
  constexpr double kLargestUsualLabel = 61;
  const auto edge = label_by_content(file, table, columns, kConclusive, kMinRows);
  if (!edge || edge->rows < 8 || edge->largest() > kLargestUsualLabel || edge->fractions > 0)
    return;
  throw_data_error(
      "column {} looks like labels, which leaves {} pixels; if it is a pixel, give --label-column "
      "none",
      edge->column + 1, columns.size() - 1);
}

// Whether one of so many columns must be a label for the others to be an image.
bool has_spare_column(std::size_t count, const std::optional<ImageShape>& expected_shape) {
  if (expected_shape) return std::cmp_equal(count - 1, expected_shape->size());
  const auto with = find_square_shape(count);
  const auto without = find_square_shape(count - 1);
  return count > 1 && without && (!with || without->channels < with->channels);
}

// Takes the columns that `image_size` leaves over for labels, if they are one-hot at one end only.
void find_one_hot_labels(InputFile& file, const CsvTable& table, int image_size,
                         CsvColumns& columns) {
  const int count = static_cast<int>(columns.pixels.size()) - image_size;
  const auto [first, last] = std::ranges::minmax(columns.pixels);
  std::vector<int> starts = {first, last + 1 - count};
  Lines lines(file);
  std::uint64_t rows = 0;
  for (auto line = lines.next(); line && rows < kMinRows; line = lines.next()) {
    if (lines.number() < table.first_line) continue;
    const auto fields = split_fields(*line, table.separator);
    if (std::ssize(fields) != table.width) break;  // The reader rejects this line.
    std::erase_if(starts, [&](int start) {
      return !decode_one_hot(std::span(fields).subspan(start, count));
    });
    ++rows;
  }
  if (starts.size() != 1) return;
  columns.label = starts.front();
  columns.label_width = count;
  std::erase_if(columns.pixels,
                [&](int column) { return in_range(column - starts.front(), count); });
}

}  // namespace

CsvColumns assign_columns(InputFile& file, const CsvTable& table, const LoadContext& context) {
  const std::string& choice = context.options.label_column;
  CsvColumns columns{std::vector<int>(table.width - table.margin)};
  std::iota(columns.pixels.begin(), columns.pixels.end(), table.margin);
  if (!table.header.empty()) columns = columns_by_name(table, choice.empty());

  const std::optional<ImageShape>& shape = context.options.shape;
  if (!choice.empty()) columns.label = chosen_label(table, choice);
  if (table.image_column) {
    if (table.header.empty() && choice.empty() && columns.pixels.size() > 1) {
      require_data(columns.pixels.size() == 2, "several columns could be the label; {}", kRemedy);
      columns.label = columns.pixels[columns.pixels[0] == table.image_column ? 1 : 0];
    }
    require_data(columns.label != table.image_column, "the label column holds the images");
    return {
        .pixels = {}, .label = columns.label, .dimensions = {std::uint64_t{1} * table.image_size}};
  }
  const bool seeks_label = choice.empty() && !columns.label;
  if (seeks_label && shape && std::ssize(columns.pixels) > shape->size() + 1) {
    find_one_hot_labels(file, table, shape->size(), columns);
  } else if (seeks_label && has_spare_column(columns.pixels.size(), shape)) {
    const auto edge = label_by_content(file, table, columns.pixels, kHeuristics, UINT64_MAX);
    if (!edge) throw_data_error("the label could be the first column or the last; {}", kRemedy);
    columns.label = edge->column;
  } else if (seeks_label && table.header.empty() && find_square_shape(columns.pixels.size())) {
    reject_hidden_label(file, table, columns.pixels);
  }
  if (std::erase(columns.pixels, columns.label) > 0 || columns.dimensions.empty()) {
    columns.dimensions = {columns.pixels.size()};
  }
  return columns;
}

}  // namespace flashcnn::io
