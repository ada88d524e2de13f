// The CPU back end's interface, apart from its variant tables.
#pragma once

#include <memory>

#include <flashcnn/device.hpp>

#include "host/core/engine.hpp"

namespace flashcnn::cpu {

// If `threads` is 0, uses every core that the process may run on.
Device open_device(int threads);

// Each thread runs the forward and backward pass of the whole network on a few samples.
std::unique_ptr<Engine> make_fused_engine(const Workload& workload, const Device& device);

}  // namespace flashcnn::cpu
