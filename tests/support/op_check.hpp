// Compares one variant of an op with the reference. Tests and benchmarks both use it.
#pragma once

#include <optional>
#include <string>

#include <flashcnn/plan.hpp>

#include "tests/support/operands.hpp"

namespace flashcnn::testing {

// Describes the first element that is outside its rounding bound, or a write outside the outputs.
// On small integers, ops that only add and multiply must be exact. NaN must be where, and only
// where, the reference has it.
template <class Op>
std::optional<std::string> find_mismatch(const Device& device, const Plan<Op>& plan,
                                         const Trial& trial);

}  // namespace flashcnn::testing
