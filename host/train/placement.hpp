// The choice of engine and precision.
#pragma once

#include <memory>

#include <flashcnn/device.hpp>

#include "host/core/engine.hpp"

namespace flashcnn {

// `eight_bit` says that the work is training on 8-bit pixels, to which bf16 does no harm.
Placement place(const Workload& workload, const Execution& execution, bool eight_bit);

std::unique_ptr<Engine> make_engine(const Workload& workload, const Placement& placement);

}  // namespace flashcnn
