// An activation or its gradient, an element to a thread.
// Gain: none; it is the baseline, and takes arrays of any alignment.
#pragma once

#include "common/activation.hpp"
#include "kernels/common/launch.cuh"

namespace flashcnn::cuda::activation {

// Either op as result = f(first, second). Going forward, `second` is not read.
template <Activation kFunction, bool kBackward>
struct Map {
  static constexpr bool kReadsSecond = kBackward;
  const float* first;
  const float* second;
  float* result;

  __device__ static float apply(float a, float b) {
    return kBackward ? activation_gradient(kFunction, a, b) : activate(kFunction, a);
  }
  __device__ void apply_at(int i) const { result[i] = apply(first[i], kBackward ? second[i] : 0); }
};

template <Activation kFunction>
Map<kFunction, false> map_of(const ActivationForward<kFunction>& op) {
  return {op.input, nullptr, op.output};
}

template <Activation kFunction>
Map<kFunction, true> map_of(const ActivationBackward<kFunction>& op) {
  return {op.output, op.output_gradient, op.input_gradient};
}

template <class Map>
__global__ void scalar(Map map, int count) {
  if (flat_index() < count) map.apply_at(flat_index());
}

template <class Op>
void launch_scalar(const ElementwiseShape& shape, const Op& op, const Launch& launch) {
  enqueue(scalar<decltype(map_of(op))>, flat_grid(shape.count), launch, map_of(op), shape.count);
}

}  // namespace flashcnn::cuda::activation
