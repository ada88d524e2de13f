// Dropout. The mask is a hash of the element's place, so it is never stored.
#include <array>

#include "common/random.hpp"
#include "kernels/common/divisor.hpp"
#include "kernels/common/launch.cuh"

namespace flashcnn::cuda {
namespace {

// Enough elements to pay for the sample's key; a block's width apart, so that accesses coalesce.
constexpr int kPerThread = 4;

__global__ void __launch_bounds__(kFlatThreads)
    drop(DropoutShape shape, Divisor blocks_per_sample, Dropout op) {
  const auto [slot, block] = blocks_per_sample.divide(blockIdx.x);
  const DropoutMask mask(*op.key, shape.layer, slot, shape.rate);
  const int start = block * blockDim.x * kPerThread + threadIdx.x;
  float values[kPerThread] = {};
#pragma unroll
  for (int j = 0; j < kPerThread; ++j) {
    const int i = start + j * blockDim.x;
    if (in_range(i, shape.size)) values[j] = op.input[slot * shape.size + i];
  }
#pragma unroll
  for (int j = 0; j < kPerThread; ++j) {
    const int i = start + j * blockDim.x;
    if (in_range(i, shape.size)) op.output[slot * shape.size + i] = values[j] * mask.factor(i);
  }
}

void launch_hashed(const DropoutShape& shape, const Dropout& op, const Launch& launch) {
  const int wanted = ceil_div(shape.size, kPerThread);
  const int threads = lesser(round_up(wanted, kWarpSize), kFlatThreads);
  const int blocks = ceil_div(wanted, threads);
  enqueue(drop, {shape.batch * blocks, threads}, launch, shape, Divisor(blocks), op);
}

constexpr auto kRows =
    std::to_array<Variant<Dropout>>({{.name = "hashed", .launch = launch_hashed}});

}  // namespace

FLASHCNN_CUDA_TABLE(Dropout, kRows)

}  // namespace flashcnn::cuda
