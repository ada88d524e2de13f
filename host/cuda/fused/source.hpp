#pragma once

#include <string>
#include <string_view>

#include <flashcnn/model.hpp>

namespace flashcnn::cuda::fused {

// CUDA source that defines the fused kernel of `model`, with C linkage, as `name`.
std::string kernel_source(const Model& model, std::string_view name);

// Equal for models that have the same kernel.
std::string kernel_key(const Model& model);

}  // namespace flashcnn::cuda::fused
