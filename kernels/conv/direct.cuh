// Cross-correlation straight from its definition.
// Mapping:  a thread per output; for the weight gradient, a block per weight.
// Gain:     none. It takes every shape, and is what the other variants are measured against.
// Numerics: fp32 in a fixed order, as in every variant, so runs agree bit for bit.
#pragma once

#include "kernels/common/block_reducer.cuh"
#include "kernels/conv/weight_gradient.cuh"

namespace flashcnn::cuda::direct {

__device__ inline float sum_at(const Correlation& problem, int image, int filter, int y, int x) {
  float sum = problem.sink.epilogue.bias_of(filter);
  for (int tap = 0; tap < problem.window.area(); ++tap) {
    const int row = y * problem.stride.rows + tap / problem.window.columns - problem.origin.rows;
    const int column =
        x * problem.stride.columns + tap % problem.window.columns - problem.origin.columns;
    if (row % problem.spread.rows != 0 || column % problem.spread.columns != 0) continue;
    const Extent pixel{row / problem.spread.rows, column / problem.spread.columns};
    for (int channel = 0; channel < problem.channels; ++channel) {
      sum += problem.weight(filter, channel, tap) *
             problem.source.at(image * problem.channels + channel, pixel.rows, pixel.columns);
    }
  }
  return sum;
}

static __global__ void correlate(Correlation problem, int count) {
  const int i = flat_index();
  if (i >= count) return;
  const Sink& sink = problem.sink;
  const int x = i % sink.stored.columns;
  const int y = i / sink.stored.columns % sink.stored.rows;
  const int plane = i / sink.stored.area();
  sink.write(i, y, x, [&](int row, int column) {
    return sum_at(problem, plane / problem.filters, plane % problem.filters, row, column);
  });
}

template <class Op>
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const Correlation problem = correlation_of(shape, op);
  const int count = problem.batch * problem.filters * problem.sink.stored.area();
  enqueue(correlate, flat_grid(count), launch, problem, count);
}

inline constexpr int kThreadsPerWeight = 64;

static __global__ void __launch_bounds__(kThreadsPerWeight)
    weight_gradient(WeightGradient problem, Extent output) {
  const Correlation& forward = problem.forward;
  const auto [filter, column] = problem.sink.columns.divide(blockIdx.x);
  const int channel = column / forward.window.area();
  const int tap = column % forward.window.area();
  const int top = tap / forward.window.columns - forward.origin.rows;
  const int left = tap % forward.window.columns - forward.origin.columns;
  float sum = 0;
  for (unsigned i = threadIdx.x; i < forward.batch * output.area(); i += kThreadsPerWeight) {
    const int x = i % output.columns;
    const int y = i / output.columns % output.rows;
    const int image = i / output.area();
    const float input =
        channel == forward.channels
            ? 1
            : forward.source.at(image * forward.channels + channel, top + y * forward.stride.rows,
                                left + x * forward.stride.columns);
    sum += input * problem.gradient.at(image * forward.filters + filter, y, x);
  }
  sum = BlockReducer<kThreadsPerWeight>::sum(sum);
  if (threadIdx.x == 0) problem.sink(blockIdx.x, sum);
}

template <class Op>
void launch_weight_gradient(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const WeightGradient problem = weight_gradient_of(shape, op);
  enqueue(weight_gradient, {problem.count(), kThreadsPerWeight}, launch, problem, shape.output());
}

}  // namespace flashcnn::cuda::direct
