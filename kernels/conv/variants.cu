// The variants of the forward pass and the input gradient, with and without pooling.
#include <array>

#include "kernels/conv/direct.cuh"
#include "kernels/conv/im2col.cuh"
#include "kernels/conv/single_channel.cuh"
#include "kernels/conv/tensor_core.cuh"
#include "kernels/conv/tiled.cuh"

namespace flashcnn::cuda {
namespace {

template <class Op>
constexpr auto kRows = std::to_array<Variant<Op>>({
    {.name = "direct", .launch = direct::launch<Op>},
    {.name = "im2col",
     .supports = im2col::supports<Op>,
     .suits = im2col::suits,
     .scratch_bytes = im2col::scratch_bytes<Op>,
     .prepare = blas::prepare,
     .launch = im2col::launch<Op>},
    {.name = "tiled",
     .supports = tiled::supports<Op>,
     .scratch_bytes = tiled::scratch_bytes<Op>,
     .launch = tiled::launch<Op>},
    {.name = "tensor_core",
     .math = Precision::bf16,
     .supports = tensor_core::supports<Op>,
     .scratch_bytes = tensor_core::scratch_bytes<Op>,
     .launch = tensor_core::launch<Op>},
    {.name = "single_channel",
     .supports = single_channel::supports<Op>,
     .launch = single_channel::launch<Op>},
});

}  // namespace

FLASHCNN_CUDA_TABLE(Conv2dForward, kRows<Conv2dForward>)
FLASHCNN_CUDA_TABLE(Conv2dInputGradient, kRows<Conv2dInputGradient>)
FLASHCNN_CUDA_TABLE(ConvPoolForward, kRows<ConvPoolForward>)
FLASHCNN_CUDA_TABLE(ConvPoolInputGradient, kRows<ConvPoolInputGradient>)

}  // namespace flashcnn::cuda
