// The two weight gradients, pooled or not, as one computation.
#pragma once

#include "kernels/common/divisor.hpp"
#include "kernels/conv/correlation.cuh"

namespace flashcnn::cuda {

// The bias is treated as one more weight of each filter, whose input is 1. This sends an element of
// that [filters, filter size + 1] matrix to where it belongs.
struct GradientSink {
  float* weights;
  float* bias;
  Divisor columns;

  __device__ void operator()(int index, float sum) const {
    const auto [filter, column] = columns.divide(index);
    if (column + 1 < columns.value()) {
      weights[index - filter] = sum;
    } else if (bias != nullptr) {
      bias[filter] = sum;
    }
  }
};

struct WeightGradient {
  Correlation forward;  // Its source is the input; of its sink, only the extent is set.
  Source gradient;
  GradientSink sink;

  [[nodiscard]] constexpr int columns() const { return sink.columns.value(); }
  [[nodiscard]] constexpr int count() const { return forward.filters * columns(); }
};

// Without `op`, the geometry alone, for planning.
template <class Op>
WeightGradient weight_gradient_of(const Conv2dShape& shape, const Op& op = {}) {
  using Forward = std::conditional_t<kPools<Op>, ConvPoolForward, Conv2dForward>;
  Correlation forward = correlation_of<Forward>(shape);
  forward.source.values = op.input;
  return {forward,
          output_gradient_of(shape, op),
          {op.weight_gradient, op.bias_gradient, shape.filter_size() + 1}};
}

}  // namespace flashcnn::cuda
