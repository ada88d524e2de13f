// Cross-correlation as an implicit matrix product on tensor cores.
// Mapping:  a block keeps up to 64 filters in shared memory and takes image after image. A warp
//           multiplies 32 filters by 32 pixels, and a lane ends up with whole 2x2 patches.
// Gain:     an `mma.sync` does the work of 64 warp-wide FMAs, and `ldmatrix` gathers the windows,
//           which "im2col" has to write out. `cp.async` fetches the next image meanwhile.
// Numerics: bf16 operands, bias included; fp32 sums.
#pragma once

#include "kernels/common/banks.hpp"
#include "kernels/conv/batch_split.cuh"
#include "kernels/conv/cell_staging.cuh"
#include "kernels/conv/weight_block.cuh"

namespace flashcnn::cuda::tensor_core {

inline constexpr int kWarps = 8;
inline constexpr int kMaxWeightBytes = 48 << 10;

// Shared memory: the constants, the staging, the window's offsets, the weights, the results.
struct Tiling {
  Bands bands;
  WeightMatrix weights;  // Of one block.
  CanvasStaging staging;
  ResultTile result;
  BatchSplit split;

  [[nodiscard]] constexpr int weights_start() const {
    return staging.end() + TabulatedOffsets::bytes(staging.sweep);
  }
  [[nodiscard]] constexpr int result_start() const { return weights_start() + weights.bytes(); }
  [[nodiscard]] constexpr int packed_slots() const { return split.tiles * weights.slots(); }
};

inline int shared_bytes(const Correlation& problem, const Tiling& tiling) {
  return tiling.result_start() + tiling.result.bytes(problem.sink);
}

inline std::optional<Tiling> plan(const Correlation& problem, const Device& device) {
  if (!device.has_tensor_cores() || !is_small(problem)) return std::nullopt;
  WeightMatrix weights{lesser(problem.filters, 4 * kTileSize),
                       ceil_div(problem.channels, kVectorWidth), problem.window.area()};
  while (weights.row_tiles() > 1 && weights.bytes() > kMaxWeightBytes) {
    weights.filters = weights.row_tiles() / 2 * kTileSize;
  }
  return plan_with_tallest_bands(
      problem, 1 << 10,
      [&](const Bands& bands) {
        // A warp's results are 8 filters by 4 patches.
        const int pitch = pad_like(bands.sink.area.value(), problem.sink.pooled ? 4 : 8, 16);
        return Tiling{bands, weights, CanvasStaging(problem, bands, kConstantBytes),
                      ResultTile{weights.filters, pitch},
                      BatchSplit(ceil_div(problem.filters, weights.filters), bands, problem.batch,
                                 2 * device.processors)};
      },
      [&](const Tiling& tiling) { return shared_bytes(problem, tiling) <= shared_budget(device); });
}

// Writes each filter tile's `WeightMatrix`. A block takes eight filters and one group of channels
// or, after the last group, the bias and the padding. A warp writes an 8x8 block at a time.
static __global__ void pack_weights(Correlation problem, WeightBlock block, WeightMatrix matrix,
                                    Bf16x2* packed) {
  const int group = blockIdx.x % (matrix.groups + 1);
  const int filter_group = blockIdx.x / (matrix.groups + 1);
  const int filter = lane_index() / 4;
  const int channel = lane_index() % 4 * 2;
  Bf16x2* out = packed + matrix.block_slot(filter_group, group * matrix.taps.value()) / 2;
  if (group == matrix.groups) {
    const int own = filter_group * kVectorWidth + filter;
    const bool is_bias = warp_index() == 0 && channel == 0 && own < problem.filters;
    if (warp_index() < matrix.cells() - matrix.bias_cell()) {
      out[threadIdx.x] = pack(is_bias ? problem.sink.epilogue.bias_of(own) : 0, 0);
    }
    return;
  }
  block.load(problem, filter_group * kVectorWidth, group * kVectorWidth);
  for (int tap = warp_index(); tap < matrix.taps.value(); tap += blockDim.x / kWarpSize) {
    out[tap * kWarpSize + lane_index()] =
        pack(block.at(filter, channel, tap), block.at(filter, channel + 1, tap));
  }
}

template <int kRows>
__global__ void __launch_bounds__(kWarps* kWarpSize, 2)
    correlate(const __grid_constant__ Correlation problem, const __grid_constant__ Tiling tiling,
              const uint4* __restrict__ packed) {
  constexpr int kColumns = 2;
  const BandView band(problem, tiling.bands, tiling.split.band());
  const FilterRows filters{tiling.weights, tiling.weights_start()};
  const WindowColumns windows{
      tiling.staging.sweep, tiling.staging.canvas(), 0, {tiling.staging.end()}};
  const int row_tasks = ceil_div(filters.tiles(), kRows);
  const int tasks = row_tasks * ceil_div(windows.tiles(), kColumns);
  float* result = shared_memory(tiling.result_start());

  clear_shared(tiling.weights_start());
  write_constants(0);
  windows.offsets.fill(windows.sweep);
  const int rows = tiling.weights.bytes() / kVectorBytes;
  for (int i = threadIdx.x; i < rows; i += blockDim.x) {
    copy_async(tiling.weights_start() + i * kVectorBytes, packed + tiling.split.tile() * rows + i);
  }
  tiling.staging.fetch(problem.source, band, tiling.split.first_image());

  for (int image = tiling.split.first_image(); image < problem.batch;
       image += tiling.split.splits) {
    commit_copies();
    wait_for_copies();
    __syncthreads();
    tiling.staging.convert(band);
    __syncthreads();
    const int next = image + tiling.split.splits;
    if (next < problem.batch) tiling.staging.fetch(problem.source, band, next);

    for (int task = warp_index(); task < tasks; task += kWarps) {
      WarpTiles<kRows, kColumns> sums(task % row_tasks * kRows, task / row_tasks * kColumns);
      sums.add_product(filters, windows, 0, tiling.weights.column_tiles());
      sums.for_each_patch(
          tiling.weights.filters, windows.sweep.grid, [&](int filter, Extent patch, float4 four) {
            tiling.result.put(result, problem.sink, tiling.bands.sink, filter, patch, four);
          });
    }
    __syncthreads();
    tiling.result.write(result, problem, band, image, tiling.split.tile() * tiling.weights.filters);
  }
}

template <class Op>
bool supports(const Conv2dShape& shape, const Device& device) {
  return plan(correlation_of<Op>(shape), device).has_value();
}

template <class Op>
std::size_t scratch_bytes(const Conv2dShape& shape, const Device& device) {
  return 2 * plan(correlation_of<Op>(shape), device)->packed_slots();
}

template <class Op>
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const Correlation problem = correlation_of(shape, op);
  const Tiling tiling = *plan(problem, launch.device);
  const WeightBlock block(problem, kVectorWidth, kVectorWidth);
  const int filter_groups = tiling.split.tiles * tiling.weights.row_tiles() * 2;
  enqueue(pack_weights,
          {filter_groups * (tiling.weights.groups + 1), kFlatThreads, block.shared_bytes()}, launch,
          problem, block, tiling.weights, static_cast<Bf16x2*>(launch.scratch));
  enqueue(tiling.weights.row_tiles() > 1 ? correlate<2> : correlate<1>,
          {tiling.split.blocks(), kWarps * kWarpSize, shared_bytes(problem, tiling)}, launch,
          problem, tiling, static_cast<const uint4*>(launch.scratch));
}

}  // namespace flashcnn::cuda::tensor_core
