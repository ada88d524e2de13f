// Max and average pooling with any window, stride, padding and overhang.
// Mapping: a thread per output going forward. Going back, a thread per input gathers from the
//          windows that cover it, so overlapping windows need no atomics.
#pragma once

#include "common/pooling.hpp"
#include "kernels/common/divisor.hpp"
#include "kernels/common/launch.cuh"

namespace flashcnn::cuda::pool {

// Splits an index into [planes, extent].
struct Indexer {
  Divisor area, columns;

  explicit Indexer(Extent extent) : area(extent.area()), columns(extent.columns) {}

  struct Place {
    int plane, y, x;
  };
  __device__ Place operator()(int index) const {
    const auto [plane, offset] = area.divide(index);
    const auto [y, x] = columns.divide(offset);
    return {plane, y, x};
  }
};

template <class Op>
__global__ void forward(Pool2dShape shape, Indexer outputs, int count, Op op) {
  const int i = flat_index();
  if (i >= count) return;
  const auto [plane, row, column] = outputs(i);
  const float* input = op.input + plane * shape.input.area();
  const auto at = [&](int y, int x) { return __ldg(input + y * shape.input.columns + x); };
  const PoolWindow window(shape, row, column);
  if constexpr (requires { op.argmax; }) {
    const MaxWithIndex maximum = window.max(at);
    op.output[i] = maximum.value;
    store_argmax(op.argmax, shape.argmax_width(), i, maximum.position);
  } else {
    op.output[i] = window.mean(at);
  }
}

template <class Op>
__global__ void backward(Pool2dShape shape, Indexer inputs, Extent output, int count, Op op) {
  const int i = flat_index();
  if (i >= count) return;
  const auto place = inputs(i);
  op.input_gradient[i] =
      sum_over_windows(shape, place.y, place.x, [&](int row, int column, const PoolWindow& window) {
        const int at = (place.plane * output.rows + row) * output.columns + column;
        const float gradient = __ldg(op.output_gradient + at);
        if constexpr (requires { op.argmax; }) {
          const int max_position = load_argmax(op.argmax, shape.argmax_width(), at);
          return max_position == window.position(place.y, place.x) ? gradient : 0;
        } else {
          return gradient / window.divisor();
        }
      });
}

template <class Op>
void launch_general(const Pool2dShape& shape, const Op& op, const Launch& launch) {
  if constexpr (requires { op.input; }) {
    enqueue(forward<Op>, flat_grid(shape.output_count()), launch, shape, Indexer(shape.output()),
            shape.output_count(), op);
  } else {
    enqueue(backward<Op>, flat_grid(shape.input_count()), launch, shape, Indexer(shape.input),
            shape.output(), shape.input_count(), op);
  }
}

}  // namespace flashcnn::cuda::pool
