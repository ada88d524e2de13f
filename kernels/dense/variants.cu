// The variants of a dense layer and its two gradients.
#include <array>

#include "kernels/dense/cublas.cuh"
#include "kernels/dense/direct.cuh"
#include "kernels/dense/sliced.cuh"

namespace flashcnn::cuda {
namespace {

template <class Op>
constexpr auto kRows = std::to_array<Variant<Op>>({
    {.name = "direct", .launch = dense::direct::launch<Op>},
    {.name = "sliced", .suits = dense::sliced::suits<Op>, .launch = dense::sliced::launch<Op>},
    {.name = "cublas",
     .suits = dense::cublas::suits,
     .scratch_bytes = dense::cublas::scratch_bytes,
     .prepare = blas::prepare,
     .launch = dense::cublas::launch<Op, Precision::fp32>},
    {.name = "tensor_core",
     .math = Precision::bf16,
     .supports = has_tensor_cores,
     .suits = dense::cublas::suits,
     .scratch_bytes = dense::cublas::scratch_bytes,
     .prepare = blas::prepare,
     .launch = dense::cublas::launch<Op, Precision::bf16>},
});

}  // namespace

FLASHCNN_CUDA_TABLE(DenseForward, kRows<DenseForward>)
FLASHCNN_CUDA_TABLE(DenseInputGradient, kRows<DenseInputGradient>)
FLASHCNN_CUDA_TABLE(DenseWeightGradient, kRows<DenseWeightGradient>)

}  // namespace flashcnn::cuda
