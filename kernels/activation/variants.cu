// The variants of ReLU, sigmoid and tanh, both ways.
#include <array>

#include "kernels/activation/scalar.cuh"
#include "kernels/activation/vectorised.cuh"

namespace flashcnn::cuda {
namespace {

template <class Op>
constexpr auto kRows = std::to_array<Variant<Op>>({
    {.name = "scalar", .launch = activation::launch_scalar<Op>},
    {.name = "vectorised", .launch = activation::launch_vectorised<Op>},
});

}  // namespace

FLASHCNN_CUDA_TABLE(ReluForward, kRows<ReluForward>)
FLASHCNN_CUDA_TABLE(ReluBackward, kRows<ReluBackward>)
FLASHCNN_CUDA_TABLE(SigmoidForward, kRows<SigmoidForward>)
FLASHCNN_CUDA_TABLE(SigmoidBackward, kRows<SigmoidBackward>)
FLASHCNN_CUDA_TABLE(TanhForward, kRows<TanhForward>)
FLASHCNN_CUDA_TABLE(TanhBackward, kRows<TanhBackward>)

}  // namespace flashcnn::cuda
