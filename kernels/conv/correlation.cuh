// Four ops are one computation. The input gradient of a cross-correlation is another one: of the
// output gradient, spread out by the stride and padded, with the filters flipped and their two
// channel axes swapped. Pooling changes only how the source is read or the result is written.
#pragma once

#include <cstdint>

#include <flashcnn/ops.hpp>

#include "common/pooling.hpp"
#include "kernels/common/epilogue.cuh"

namespace flashcnn::cuda {

// Planes of numbers to read. If they are a pooled gradient, each stored number stands for a 2x2
// patch that is zero but at its argmax; that larger tensor never exists in global memory.
struct Source {
  const float* values = nullptr;
  const std::uint8_t* argmax = nullptr;
  Extent stored{};
  bool pooled = false;

  __device__ float at(int plane, int y, int x) const {
    const int shift = pooled ? 1 : 0;
    if (!in_range(y >> shift, stored.rows) || !in_range(x >> shift, stored.columns)) return 0;
    const int index = (plane * stored.rows + (y >> shift)) * stored.columns + (x >> shift);
    return !pooled || argmax[index] == y % 2 * 2 + x % 2 ? values[index] : 0;
  }
};

// Planes to write, after ReLU and 2x2 max pooling if `pooled`.
struct Sink {
  float* values = nullptr;
  std::uint8_t* argmax = nullptr;
  Extent stored{};
  bool pooled = false;
  Epilogue epilogue{};

  // How many 2x2 patches of sums cover it.
  [[nodiscard]] constexpr Extent patches() const {
    return pooled ? stored : Extent{ceil_div(stored.rows, 2), ceil_div(stored.columns, 2)};
  }

  // Writes element `index`, at (y, x) of its plane. `sum(row, column)` includes the bias.
  template <class Sum>
  __device__ void write(int index, int y, int x, Sum sum) const {
    if (pooled) {
      const MaxWithIndex maximum = rectified_max(sum(2 * y, 2 * x), sum(2 * y, 2 * x + 1),
                                                 sum(2 * y + 1, 2 * x), sum(2 * y + 1, 2 * x + 1));
      values[index] = maximum.value;
      argmax[index] = maximum.position;
    } else {
      values[index] = epilogue.finish(index, sum(y, x));
    }
  }
};

// Source pixel (y, x) lies at (y, x) * spread + origin on a canvas of zeros, over which the window
// moves by `stride`. The origin is negative where the forward pass pads by more than a window.
struct Correlation {
  int batch, channels, filters;
  Extent window, stride, spread, origin;
  bool flipped;
  const float* weights = nullptr;
  Source source;
  Sink sink;

  __device__ float weight(int filter, int channel, int tap) const {
    const int taps = window.area();
    return __ldg(weights + (flipped ? (channel * filters + filter) * taps + taps - 1 - tap
                                    : (filter * channels + channel) * taps + tap));
  }
};

template <class Op>
inline constexpr bool kPools = requires { &Op::argmax; };
template <class Op>
inline constexpr bool kIsForward = requires { &Op::output; };

template <class Op>
Source output_gradient_of(const Conv2dShape& shape, const Op& op) {
  if constexpr (kPools<Op>) {
    return {op.output_gradient, op.argmax, shape.pooled(), true};
  } else {
    return {op.output_gradient, nullptr, shape.output(), false};
  }
}

// Without `op`, the geometry alone, for planning.
template <class Op>
Correlation correlation_of(const Conv2dShape& shape, const Op& op = {}) {
  if constexpr (kIsForward<Op>) {
    Sink sink{
        op.output, nullptr, kPools<Op> ? shape.pooled() : shape.output(), kPools<Op>, {op.bias}};
    if constexpr (kPools<Op>) {
      sink.argmax = op.argmax;
    } else {
      sink.epilogue.relu = op.relu;
    }
    return {.batch = shape.batch,
            .channels = shape.in_channels,
            .filters = shape.out_channels,
            .window = shape.window,
            .stride = shape.stride,
            .spread = {1, 1},
            .origin = shape.pad,
            .flipped = false,
            .weights = op.weights,
            .source = {op.input, nullptr, shape.input},
            .sink = sink};
  } else {
    return {
        .batch = shape.batch,
        .channels = shape.out_channels,
        .filters = shape.in_channels,
        .window = shape.window,
        .stride = {1, 1},
        .spread = shape.stride,
        .origin = {shape.window.rows - 1 - shape.pad.rows,
                   shape.window.columns - 1 - shape.pad.columns},
        .flipped = true,
        .weights = op.weights,
        .source = output_gradient_of(shape, op),
        .sink = {op.input_gradient, nullptr, shape.input, false, {nullptr, false, op.relu_output}}};
  }
}

}  // namespace flashcnn::cuda
