// Pooling windows of any shape, seen from an output and from an input.
#pragma once

#include <cstddef>
#include <cstdint>

#include <flashcnn/shape.hpp>

#include "common/portable.hpp"

namespace flashcnn {

// PyTorch's rule: the first of equal maxima stays, and NaN always takes over.
constexpr bool is_new_max(float candidate, float best) {
  return candidate > best || candidate != candidate;  // NOLINT(misc-redundant-expression)
}

struct MaxWithIndex {
  float value;
  int position;  // Row-major, within the window.
};

constexpr MaxWithIndex max_of_four(float a, float b, float c, float d) {
  MaxWithIndex best{a, 0};
  if (is_new_max(b, best.value)) best = {b, 1};
  if (is_new_max(c, best.value)) best = {c, 2};
  if (is_new_max(d, best.value)) best = {d, 3};
  return best;
}

// ReLU and 2x2 max pooling together. A maximum that ReLU cuts to zero has no position.
constexpr MaxWithIndex rectified_max(float a, float b, float c, float d) {
  const MaxWithIndex best = max_of_four(a, b, c, d);
  return best.value <= 0 ? MaxWithIndex{0, kNoWinner} : best;
}

// The window of the output at (row, column).
class PoolWindow {
 public:
  constexpr PoolWindow(const Pool2dShape& shape, int row, int column)
      : shape_(shape),
        top_(row * shape.stride.rows - shape.pad.rows),
        left_(column * shape.stride.columns - shape.pad.columns) {}

  [[nodiscard]] constexpr int position(int y, int x) const {
    return (y - top_) * shape_.window.columns + x - left_;
  }

  [[nodiscard]] constexpr int first_position() const {
    return position(greater(top_, 0), greater(left_, 0));
  }

  // What an average divides by: padding counts, an overhang does not.
  [[nodiscard]] constexpr float divisor() const {
    if (is_always_inside()) return static_cast<float>(shape_.window.area());
    return static_cast<float>(
        lesser(shape_.window.rows, shape_.input.rows + shape_.pad.rows - top_) *
        lesser(shape_.window.columns, shape_.input.columns + shape_.pad.columns - left_));
  }

  // For these two, `input(y, x)` is called for each covered input, row by row.
  template <class Input>
  [[nodiscard]] FLASHCNN_PORTABLE MaxWithIndex max(Input input) const {
    MaxWithIndex best{0, -1};
    for_each_input([&](int y, int x) {
      const float value = input(y, x);
      if (best.position < 0 || is_new_max(value, best.value)) best = {value, position(y, x)};
    });
    return best;
  }

  template <class Input>
  [[nodiscard]] FLASHCNN_PORTABLE float mean(Input input) const {
    float sum = 0;
    for_each_input([&](int y, int x) { sum += input(y, x); });
    return sum / divisor();
  }

  template <class Visit>
  FLASHCNN_PORTABLE void for_each_input(Visit visit) const {
    const auto clip = [&](int index, int size) {
      return is_always_inside() ? index : lesser(greater(index, 0), size);
    };
    const int bottom = clip(top_ + shape_.window.rows, shape_.input.rows);
    const int right = clip(left_ + shape_.window.columns, shape_.input.columns);
    for (int y = clip(top_, shape_.input.rows); y < bottom; ++y) {
      for (int x = clip(left_, shape_.input.columns); x < right; ++x) visit(y, x);
    }
  }

 private:
  // For a shape that is known at compile time, this lets the loops over the window unroll.
  [[nodiscard]] constexpr bool is_always_inside() const {
    return shape_.pad == Extent{0, 0} && !shape_.ceil;
  }

  Pool2dShape shape_;
  int top_, left_;
};

// The sum of `share(row, column, window)` over the outputs whose window covers the input at (y, x).
// Gathering, rather than scattering from each output, needs no atomics where windows overlap.
template <class Share>
FLASHCNN_PORTABLE float sum_over_windows(const Pool2dShape& shape, int y, int x, Share share) {
  const auto first = [](int at, int window, int stride) {
    return at < window ? 0 : (at - window) / stride + 1;
  };
  const Extent padded{y + shape.pad.rows, x + shape.pad.columns};
  const int last_row = lesser(padded.rows / shape.stride.rows, shape.output().rows - 1);
  const int last_column = lesser(padded.columns / shape.stride.columns, shape.output().columns - 1);
  if (shape.stride == shape.window) {  // One window at most, which needs no loop.
    const bool is_covered = last_row == padded.rows / shape.stride.rows &&
                            last_column == padded.columns / shape.stride.columns;
    return is_covered ? share(last_row, last_column, PoolWindow(shape, last_row, last_column)) : 0;
  }
  float sum = 0;
  for (int row = first(padded.rows, shape.window.rows, shape.stride.rows); row <= last_row; ++row) {
    for (int column = first(padded.columns, shape.window.columns, shape.stride.columns);
         column <= last_column; ++column) {
      sum += share(row, column, PoolWindow(shape, row, column));
    }
  }
  return sum;
}

constexpr void store_argmax(std::uint8_t* argmax, int width, std::size_t output, int position) {
  argmax[output * width] = static_cast<std::uint8_t>(position);
  if (width == 2) argmax[output * 2 + 1] = static_cast<std::uint8_t>(position >> 8);
}

constexpr int load_argmax(const std::uint8_t* argmax, int width, std::size_t output) {
  return width == 1 ? argmax[output] : argmax[output * 2] | argmax[output * 2 + 1] << 8;
}

}  // namespace flashcnn
