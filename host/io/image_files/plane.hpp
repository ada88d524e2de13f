// One channel of an image.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <flashcnn/shape.hpp>

namespace flashcnn::io {

template <class T>
struct Plane {
  Extent extent;
  std::vector<T> values = std::vector<T>(extent.area());

  T& at(int row, int column) { return values[row * extent.columns + column]; }
  [[nodiscard]] T at(int row, int column) const { return values[row * extent.columns + column]; }
};

// Bilinear, and when shrinking it averages every pixel. `T` is std::uint8_t or float.
template <class T>
Plane<float> resize(const Plane<T>& plane, Extent extent);

// Each pixel becomes the darkest, or the lightest, within `reach` rows and columns of it.
Plane<float> erode(const Plane<float>& plane, int reach);
Plane<float> dilate(const Plane<float>& plane, int reach);

Plane<std::uint8_t> round_to_bytes(const Plane<float>& plane);

// In proportion.
Extent scale_to_max_dimension(Extent extent, int edge_length);

// Where a plane's bright pixels are.
struct Footprint {
  int top = INT32_MAX, left = INT32_MAX, bottom = -1, right = -1;
  double mass = 0, row_moment = 0, column_moment = 0;

  void add(int row, int column, double weight = 1) {
    top = std::min(top, row);
    left = std::min(left, column);
    bottom = std::max(bottom, row);
    right = std::max(right, column);
    mass += weight;
    row_moment += weight * row;
    column_moment += weight * column;
  }
  [[nodiscard]] int max_dimension() const;
  [[nodiscard]] double mean_row() const { return row_moment / mass; }
  [[nodiscard]] double mean_column() const { return column_moment / mass; }
};

}  // namespace flashcnn::io
