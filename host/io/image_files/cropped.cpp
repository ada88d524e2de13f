#include "host/io/image_files/cropped.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "host/io/image_files/strokes.hpp"

namespace flashcnn::io {

std::optional<Plane<std::uint8_t>> find_cropped_one(const Plane<std::uint8_t>& channel) {
  if (3 * std::int64_t{channel.extent.columns} > 2 * std::int64_t{channel.extent.rows}) return {};
  const Plane<float> plane = resize(channel, scale_to_max_dimension(channel.extent, kWorkingSize));
  const auto [rows, columns] = plane.extent;
  const float foreground = plane.at(rows / 2, columns / 2);
  const auto [darkest, lightest] = std::ranges::minmax(plane.values);
  const float contrast = std::max(foreground - darkest, lightest - foreground);
  if (contrast <= kMinContrast) return {};

  Plane<std::uint8_t> stroke{plane.extent};
  int crossed_rows = 0;
  int forked_rows = 0;
  for (int y = 0; y < rows; ++y) {
    int crossings = 0;
    for (int x = 0; x < columns; ++x) {
      stroke.at(y, x) = 2 * std::abs(plane.at(y, x) - foreground) < contrast ? 1 : 0;
      crossings += stroke.at(y, x) > (x == 0 ? 0 : stroke.at(y, x - 1)) ? 1 : 0;
    }
    crossed_rows += crossings > 0 ? 1 : 0;
    forked_rows += crossings > 1 ? 1 : 0;
  }
  const bool has_background = stroke.at(0, 0) + stroke.at(rows - 1, columns - 1) == 0 ||
                              stroke.at(0, columns - 1) + stroke.at(rows - 1, 0) == 0;
  const auto width = std::ranges::count(stroke.values, 1) / rows;
  // A wider region may be a sheet on a table, and a narrower one has enough background.
  const bool is_stroke = 3 * width <= rows && 4 * width >= columns;
  if (!has_background || !is_stroke || crossed_rows < 0.85 * rows || forked_rows > 0.05 * rows)
    return {};
  return stroke;
}

std::optional<Plane<std::uint8_t>> restore_margin(const Plane<std::uint8_t>& channel) {
  constexpr int kBold = 100;
  const auto plane =
      round_to_bytes(resize(channel, scale_to_max_dimension(channel.extent, kWorkingSize)));
  const auto [rows, columns] = plane.extent;
  std::array corners = {plane.at(0, 0), plane.at(0, columns - 1), plane.at(rows - 1, 0),
                        plane.at(rows - 1, columns - 1)};
  std::ranges::sort(corners);
  const std::uint8_t background = corners[1];
  const auto inked =
      std::ranges::count_if(plane.values, [&](int x) { return std::abs(x - background) > kBold; });
  if (corners[2] - background > kMinContrast || 4 * inked < plane.extent.area()) return {};

  // 1 if there is foreground on the way from that pixel to the plane's end.
  const auto meets_foreground = [&](int y, int x, Extent step) {
    for (; y < plane.extent.rows && x < plane.extent.columns; y += step.rows, x += step.columns) {
      if (std::abs(plane.at(y, x) - background) > 2 * kMinContrast) return 1;
    }
    return 0;
  };
  const int sides_touched = meets_foreground(0, 0, {0, 1}) + meets_foreground(rows - 1, 0, {0, 1}) +
                            meets_foreground(0, 0, {1, 0}) +
                            meets_foreground(0, columns - 1, {1, 0});
  if (sides_touched < 3) return {};

  constexpr int kMargin = kWorkingSize / 2;
  Plane<std::uint8_t> sheet{{rows + 2 * kMargin, columns + 2 * kMargin}};
  std::ranges::fill(sheet.values, background);
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) sheet.at(kMargin + y, kMargin + x) = plane.at(y, x);
  }
  return sheet;
}

}  // namespace flashcnn::io
