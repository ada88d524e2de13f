// The variants of the losses, and of dense + softmax + loss + gradient.
#include <array>

#include "kernels/loss/cublas.cuh"
#include "kernels/loss/row_loss.cuh"
#include "kernels/loss/team_per_row.cuh"
#include "kernels/loss/tensor_core.cuh"

namespace flashcnn::cuda {
namespace {

// Whether the weights stay in an SM's L1 cache while sample after sample reads them.
bool few_weights(const DenseSoftmaxShape& shape, const Device&) {
  return shape.inputs * shape.classes <= 1 << 15;
}

// Whether they stay there, or are read so seldom that L2 delivers them in a few microseconds.
bool little_traffic(const DenseSoftmaxShape& shape, const Device& device) {
  return few_weights(shape, device) ||
         std::int64_t{shape.batch} * shape.inputs * shape.classes <= 1 << 23;
}

// Whether a warp gets through a row in a few loads, or rows are so many that they hide each other.
bool warps_suffice(const DenseSoftmaxShape& shape, const Device& device) {
  return few_weights(shape, device) &&
         (shape.inputs <= 256 || shape.batch >= 32 * device.processors);
}

// Whether rows are long enough to share among eight warps, and blocks of eight samples still
// occupy half of the chip.
bool many_samples(const DenseSoftmaxShape& shape, const Device& device) {
  return few_weights(shape, device) && shape.inputs > 256 && shape.batch >= 4 * device.processors;
}

constexpr auto kDenseSoftmaxRows = std::to_array<Variant<DenseSoftmax>>({
    {.name = "cublas",
     .scratch_bytes = dense::cublas::scratch_bytes,
     .prepare = blas::prepare,
     .launch = loss::cublas::launch},
    {.name = "block_per_row",
     .suits = little_traffic,
     .launch = loss::team_per_row::launch<loss::team_per_row::Block>},
    {.name = "warp_per_row",
     .suits = warps_suffice,
     .launch = loss::team_per_row::launch<WarpReducer>},
    {.name = "tensor_core",
     .math = Precision::bf16,
     .supports = has_tensor_cores,
     .suits = many_samples,
     .launch = loss::on_tensor_cores::launch},
});

constexpr auto kLossRows = std::to_array<Variant<LossAndGradient>>({
    {.name = "warp_per_row", .launch = loss::launch},
});

}  // namespace

FLASHCNN_CUDA_TABLE(DenseSoftmax, kDenseSoftmaxRows)
FLASHCNN_CUDA_TABLE(LossAndGradient, kLossRows)

}  // namespace flashcnn::cuda
