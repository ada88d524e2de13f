// Whether a model fits the fused kernel, and how it uses a device's shared memory.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <flashcnn/model.hpp>

#include "kernels/fused/arguments.hpp"

namespace flashcnn::cuda::fused {

// Empty if the model fits a block with `shared_bytes` of shared memory.
std::optional<std::string> get_unsupported_reason(const Model& model, std::size_t shared_bytes);

// In cooperative training, several blocks take each step together, in one launch.
enum class Mode : std::uint8_t { inference, training, cooperative_training };

// These two need a model that fits.
Layout plan_layout(const Model& model);
// For a block that takes `shard_size` images per step.
SharedMemoryPlan plan_shared_memory(const Layout& layout, std::size_t shared_bytes, int shard_size,
                                    Mode mode);

}  // namespace flashcnn::cuda::fused
