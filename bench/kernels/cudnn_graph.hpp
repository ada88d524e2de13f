// Convolutions through cuDNN's graph API, which alone reaches all of its engines.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bench/kernels/case.hpp"
#include "bench/kernels/cudnn_library.hpp"

namespace flashcnn::bench::cudnn {

enum class Pass : std::uint8_t { forward, input_gradient, weight_gradient };

// Of `x`, `w` and `y`, the pass writes one and reads the others. Each may stand for its gradient.
struct Convolution {
  Pass pass;
  Extent stride, pad;
  View x, w, y;
  std::optional<View> fused_bias{};  // If given, a forward pass adds it and applies ReLU.
};

// The engines that cuDNN's heuristics rank highest, ready to run on the handle's stream. In fp32,
// none uses tensor cores. Throws `DeviceError` if there is none.
std::vector<Entry> engines(const Device& device, cudnnHandle_t handle,
                           const Convolution& convolution);

}  // namespace flashcnn::bench::cudnn
