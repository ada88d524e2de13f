// The CPU's table of variants for each op.
#include <array>
#include <type_traits>

#include "host/cpu/ops/conv.hpp"
#include "host/cpu/ops/dense.hpp"
#include "host/cpu/ops/planar_input_gradient.hpp"
#include "host/cpu/ops/pool.hpp"
#include "host/cpu/ops/rows.hpp"

namespace flashcnn::cpu {
namespace {

// An op guarantees exact results on small integers, which the 5x5 transforms do not give.
template <class Op, class Method>
constexpr Variant<Op> winograd() {
  return make_variant<Op, ConvJob<Op, Method>>(
      "winograd", [](const Conv2dShape& shape, const Device&) {
        return shape.window == Extent{3, 3} && is_winograd_preferred(shape);
      });
}

template <class Op>
constexpr Variant<Op> sparse() {
  return make_variant<Op, ConvJob<Op, SparseBackward>>(
      "sparse", nullptr, [](const Conv2dShape& shape, const Device& device) {
        using Job = ConvJob<Op, SparseBackward>;
        const Kernels& kernels = kernels_for(device);
        const Convolution conv{kernels, shape, Job::kEpilogue, Job::input_pitch(shape, kernels), 1};
        const BackwardLoad load{false, conv.epilogue.gradient_density(), shape.batch};
        return SparseBackward::cycles(conv, load) < DirectBackward::cycles(conv, load);
      });
}

template <class Op>
constexpr auto conv_table() {
  if constexpr (requires { &Op::output; }) {
    return std::array{make_variant<Op, ConvJob<Op, DirectForward>>("direct"),
                      winograd<Op, WinogradForward>()};
  } else if constexpr (kPools<Op>) {
    return std::array{make_variant<Op, ConvJob<Op, DirectBackward>>("direct"), sparse<Op>()};
  } else if constexpr (std::is_same_v<Op, Conv2dInputGradient>) {
    using Planar = PlanarInputGradientJob;
    return std::array{make_variant<Op, ConvJob<Op, DirectBackward>>("direct"),
                      make_variant<Op, Planar>("planar", Planar::supports, Planar::suits),
                      winograd<Op, WinogradBackward>()};
  } else {
    return std::array{make_variant<Op, ConvJob<Op, DirectBackward>>("direct"),
                      winograd<Op, WinogradBackward>()};
  }
}

template <class Op>
constexpr auto table() {
  using Shape = typename Op::Shape;
  if constexpr (std::is_same_v<Shape, Conv2dShape>) {
    return conv_table<Op>();
  } else if constexpr (std::is_same_v<Shape, Pool2dShape>) {
    return std::array{make_variant<Op, PoolJob<Op>>("simd")};
  } else if constexpr (std::is_same_v<Op, DenseForward>) {
    return std::array{make_variant<Op, DenseForwardJob>("tiled")};
  } else if constexpr (std::is_same_v<Op, DenseInputGradient>) {
    return std::array{make_variant<Op, DenseInputGradientJob>("tiled")};
  } else if constexpr (std::is_same_v<Op, DenseWeightGradient>) {
    return std::array{make_variant<Op, DenseWeightGradientJob>("tiled")};
  } else if constexpr (std::is_same_v<Op, DenseSoftmax>) {
    return std::array{make_variant<Op, DenseSoftmaxJob>("tiled")};
  } else {
    return std::array{
        make_variant<Op, RowsJob<Shape>>(std::is_same_v<Shape, LossShape> ? "rows" : "simd")};
  }
}

}  // namespace

template <class Op>
VariantTable<Op> variants() {
  static constexpr auto kTable = table<Op>();
  return kTable;
}

FLASHCNN_FOR_EACH_OP(FLASHCNN_INSTANTIATE_VARIANTS)

}  // namespace flashcnn::cpu
