// The variants of max and average pooling, both ways.
#include <array>

#include "kernels/pool/general.cuh"
#include "kernels/pool/vectorised.cuh"

namespace flashcnn::cuda {
namespace {

template <class Op>
constexpr auto kMaxRows = std::to_array<Variant<Op>>({
    {.name = "general", .launch = pool::launch_general<Op>},
    {.name = "vectorised", .supports = pool::can_vectorise, .launch = pool::launch_vectorised<Op>},
});

template <class Op>
constexpr auto kAverageRows = std::to_array<Variant<Op>>({
    {.name = "general", .launch = pool::launch_general<Op>},
});

}  // namespace

FLASHCNN_CUDA_TABLE(MaxPoolForward, kMaxRows<MaxPoolForward>)
FLASHCNN_CUDA_TABLE(MaxPoolBackward, kMaxRows<MaxPoolBackward>)
FLASHCNN_CUDA_TABLE(AvgPoolForward, kAverageRows<AvgPoolForward>)
FLASHCNN_CUDA_TABLE(AvgPoolBackward, kAverageRows<AvgPoolBackward>)

}  // namespace flashcnn::cuda
