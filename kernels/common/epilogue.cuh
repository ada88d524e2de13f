// What happens to a finished sum on its way to memory.
#pragma once

#include "common/activation.hpp"
#include "kernels/common/launch.cuh"

namespace flashcnn::cuda {

struct Epilogue {
  const float* bias = nullptr;
  bool relu = false;
  const float* relu_output = nullptr;  // In a backward pass: where it is zero, so is the result.

  [[nodiscard]] bool does_anything() const { return bias || relu || relu_output; }

  __device__ float bias_of(int channel) const {
    return bias != nullptr ? __ldg(bias + channel) : 0;
  }

  // `sum` includes the bias, and goes to element `index`.
  __device__ float finish(int index, float sum) const {
    if (relu_output != nullptr) return relu_gradient(__ldg(relu_output + index), sum);
    return relu ? flashcnn::relu(sum) : sum;
  }
};

}  // namespace flashcnn::cuda
