// The variants of the weight gradient, with and without pooling.
#include <array>

#include "kernels/conv/direct.cuh"
#include "kernels/conv/im2col.cuh"
#include "kernels/conv/single_channel_weight_gradient.cuh"
#include "kernels/conv/tensor_core_weight_gradient.cuh"
#include "kernels/conv/tiled_weight_gradient.cuh"

namespace flashcnn::cuda {
namespace {

template <class Op>
constexpr auto kRows = std::to_array<Variant<Op>>({
    {.name = "direct", .launch = direct::launch_weight_gradient<Op>},
    {.name = "im2col",
     .supports = im2col::supports<Op>,
     .suits = im2col::suits,
     .scratch_bytes = im2col::scratch_bytes<Op>,
     .prepare = blas::prepare,
     .launch = im2col::launch<Op>},
    {.name = "tiled",
     .supports = tiled_weight_gradient::supports<Op>,
     .scratch_bytes = tiled_weight_gradient::scratch_bytes<Op>,
     .launch = tiled_weight_gradient::launch<Op>},
    {.name = "tensor_core",
     .math = Precision::bf16,
     .supports = tensor_core::weight_gradient::supports<Op>,
     .scratch_bytes = tensor_core::weight_gradient::scratch_bytes<Op>,
     .launch = tensor_core::weight_gradient::launch<Op>},
    {.name = "single_channel",
     .supports = single_channel_weight_gradient::supports<Op>,
     .scratch_bytes = single_channel_weight_gradient::scratch_bytes<Op>,
     .launch = single_channel_weight_gradient::launch<Op>},
});

}  // namespace

FLASHCNN_CUDA_TABLE(Conv2dWeightGradient, kRows<Conv2dWeightGradient>)
FLASHCNN_CUDA_TABLE(ConvPoolWeightGradient, kRows<ConvPoolWeightGradient>)

}  // namespace flashcnn::cuda
