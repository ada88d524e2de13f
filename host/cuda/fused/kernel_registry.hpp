#pragma once

#include <flashcnn/device.hpp>
#include <flashcnn/model.hpp>

namespace flashcnn::cuda::fused {

// The model's fused kernel, to launch through the runtime API. It is a preset's, one that this
// process has loaded, one from the user's cache or, failing all those, compiled now by NVRTC.
const void* get_kernel(const Model& model, const Device& device);

}  // namespace flashcnn::cuda::fused
