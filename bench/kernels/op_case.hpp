#pragma once

#include "bench/kernels/case.hpp"

namespace flashcnn::bench {

// The libraries that do this op, then every variant in its table that accepts the shape.
template <class Op>
Case make_op_case(const Rig& rig, const typename Op::Shape& shape);

}  // namespace flashcnn::bench
