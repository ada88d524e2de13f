#pragma once

#include <memory>

#include "host/core/engine.hpp"

namespace flashcnn {

// The layered engine of the reference and the CPU: one op after another, in host memory.
std::unique_ptr<Engine> make_host_engine(const Workload& workload, const Device& device);

}  // namespace flashcnn
