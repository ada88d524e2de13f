// NVIDIA's libraries, doing the work of an op. A peer keeps its tensors in the layout that suits it
// and, at bf16, stores them in bf16; no conversion is timed.
#pragma once

#include <optional>
#include <string>
#include <variant>

#include <flashcnn/ops.hpp>

#include "bench/kernels/case.hpp"
#include "bench/kernels/probes.hpp"

namespace flashcnn::bench {

// An op whose outputs already hold the right result. A peer only reads its arrays.
template <class Op>
struct Solved {
  typename Op::Shape shape;
  Op op;
};

template <class... Ops>
using AnySolved = std::variant<Solved<Ops>...>;

constexpr Element element_of(Precision precision) {
  return precision == Precision::bf16 ? Element::bf16 : Element::fp32;
}

// Wide enough for Winograd's and the FFT's rounding, and for sums that are stored in bf16. A peer
// that is wired wrongly is off by about 1.
constexpr double peer_tolerance(Precision precision) {
  return precision == Precision::bf16 ? 5e-2 : 1e-3;
}

// For `DenseSoftmax`, the matrix product alone.
using CublasWork = AnySolved<DenseForward, DenseInputGradient, DenseWeightGradient, DenseSoftmax>;
Entry cublas_peer(const Rig& rig, Precision precision, const CublasWork& work);

// c = a b', with all three in row-major order.
Enqueue cublas_product(const Rig& rig, const View& a, const View& b, const View& c);

// The fastest layout and algorithms that give the right result.
using CudnnWork = AnySolved<Conv2dForward, Conv2dInputGradient, Conv2dWeightGradient,
                            ConvPoolForward, ConvPoolInputGradient, ConvPoolWeightGradient,
                            ReluForward, ReluBackward, MaxPoolForward, MaxPoolBackward>;
Entry cudnn_peer(const Rig& rig, Precision precision, const CudnnWork& work);

// Why cuDNN cannot be used, if it cannot.
std::optional<std::string> cudnn_obstacle(const Rig& rig);

}  // namespace flashcnn::bench
