#include <algorithm>
#include <cmath>
#include <vector>

#include "common/pooling.hpp"
#include "host/reference/ops.hpp"

namespace flashcnn::reference {
namespace {

struct Window {
  struct Member {
    int input;
    int position;
  };
  std::vector<Member> members;  // Those inside the input, row by row.
  int divisor = 0;              // Those inside the input or its padding.
};

Window window_of(const Pool2dShape& shape, int output) {
  const Extent out = shape.output();
  const int top = output / out.columns % out.rows * shape.stride.rows - shape.pad.rows;
  const int left = output % out.columns * shape.stride.columns - shape.pad.columns;
  const int plane = output / out.area() * shape.input.area();
  Window window;
  for (int position = 0; position < shape.window.area(); ++position) {
    const int y = top + position / shape.window.columns;
    const int x = left + position % shape.window.columns;
    if (y < shape.input.rows + shape.pad.rows && x < shape.input.columns + shape.pad.columns) {
      ++window.divisor;
    }
    if (y >= 0 && y < shape.input.rows && x >= 0 && x < shape.input.columns) {
      window.members.push_back({plane + y * shape.input.columns + x, position});
    }
  }
  return window;
}

// Adds `share(output, window, position)` to each member of each window.
template <class Share>
void scatter(const Pool2dShape& shape, float* input_gradient, Share share) {
  std::vector<double> sums(shape.input_count());
  for (int output = 0; output < shape.output_count(); ++output) {
    const Window window = window_of(shape, output);
    for (const auto [input, position] : window.members) {
      sums[input] += share(output, window, position);
    }
  }
  std::ranges::transform(sums, input_gradient, [](double x) { return static_cast<float>(x); });
}

}  // namespace

void run(const Pool2dShape& shape, const MaxPoolForward& op) {
  for (int output = 0; output < shape.output_count(); ++output) {
    const Window window = window_of(shape, output);
    Window::Member best = window.members.front();
    for (const Window::Member member : window.members) {
      const float value = op.input[member.input];
      if (value > op.input[best.input] || std::isnan(value)) best = member;
    }
    op.output[output] = op.input[best.input];
    store_argmax(op.argmax, shape.argmax_width(), output, best.position);
  }
}

void run(const Pool2dShape& shape, const MaxPoolBackward& op) {
  scatter(shape, op.input_gradient, [&](int output, const Window&, int position) -> double {
    const bool won = position == load_argmax(op.argmax, shape.argmax_width(), output);
    return won ? op.output_gradient[output] : 0;
  });
}

void run(const Pool2dShape& shape, const AvgPoolForward& op) {
  for (int output = 0; output < shape.output_count(); ++output) {
    const Window window = window_of(shape, output);
    double sum = 0;
    for (const Window::Member member : window.members) sum += op.input[member.input];
    op.output[output] = static_cast<float>(sum / window.divisor);
  }
}

void run(const Pool2dShape& shape, const AvgPoolBackward& op) {
  scatter(shape, op.input_gradient, [&](int output, const Window& window, int) {
    return double{op.output_gradient[output]} / window.divisor;
  });
}

}  // namespace flashcnn::reference
