// Cross-correlation with the input and the weights staged in shared memory.
// Mapping:  a block per band of an image and group of filters. A thread keeps a 2x2 patch of eight
//           filters in registers, where it also pools them.
// Gain:     "direct" fetches a pixel and a weight for each product. Here global memory is read once
//           per block, and a 3x3 window takes 26 shared loads for 288 products.
// Numerics: fp32.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/common/banks.hpp"
#include "kernels/conv/canvas_tile.cuh"
#include "kernels/conv/weight_block.cuh"

namespace flashcnn::cuda::tiled {

inline constexpr int kFiltersPerThread = 8;
inline constexpr int kMaxThreads = 384;

struct Tiling {
  Bands bands;
  int groups;  // A warp is this many groups of filters by 32 / groups patches.
  int filter_tiles;
  int chunk;  // Channels in shared memory at a time.
  CanvasTile canvas;
  ResultTile result;
  Divisor patch_columns;

  [[nodiscard]] constexpr int filters() const { return groups * kFiltersPerThread; }
  [[nodiscard]] constexpr int canvas_bytes() const { return chunk * canvas.plane * sizeof(float); }
};

inline std::optional<Tiling> plan(const Correlation& problem, const Device& device) {
  // As many filters as leave room for the whole image, which is then read the fewest times.
  int groups = problem.filters > kFiltersPerThread ? 2 : 1;
  while (groups < 8 && groups * kFiltersPerThread < problem.filters &&
         problem.sink.patches().area() <= kMaxThreads / (2 * groups)) {
    groups *= 2;
  }
  const int filters = groups * kFiltersPerThread;
  const int lanes = kWarpSize / groups;
  const int budget = shared_budget(device);
  return plan_with_tallest_bands(
      problem, kMaxThreads / groups,
      [&](const Bands& bands) {
        const CanvasTile canvas = CanvasTile::for_patches(bands, lanes);
        const int most = budget / sizeof(float) / (canvas.plane + filters * problem.window.area());
        const int chunk =
            most == 0 ? 0 : ceil_div(problem.channels, ceil_div(problem.channels, most));
        const int row_of_lanes = problem.sink.pooled ? lanes : 2 * lanes;
        const ResultTile result{filters, pad_like(bands.sink.area.value(), row_of_lanes, 32)};
        return Tiling{bands,
                      groups,
                      ceil_div(problem.filters, filters),
                      chunk,
                      canvas,
                      result,
                      bands.patches.columns};
      },
      [&](const Tiling& tiling) {
        return tiling.chunk > 0 && tiling.result.bytes(problem.sink) <= budget;
      });
}

// Puts the weights in the order in which threads read them: [filter tile][channel][tap][half]
// [group][4]. A thread's filters are `groups` apart, so that a warp's results meet distinct banks.
static __global__ void pack_weights(Correlation problem, WeightBlock block, int groups,
                                    float* packed) {
  const int filters = groups * kFiltersPerThread;
  const int chunks = ceil_div(problem.channels, block.channels());
  const int filter_tile = blockIdx.x / chunks;
  const int first_channel = blockIdx.x % chunks * block.channels();
  block.load(problem, filter_tile * filters, first_channel);

  const int taps = problem.window.area();
  const int place = threadIdx.x % filters;
  const int filter = (place / (4 * groups) * 4 + place % 4) * groups + place / 4 % groups;
  float* out = packed + (filter_tile * problem.channels + first_channel) * taps * filters + place;
  const int rows = lesser(block.channels(), problem.channels - first_channel) * taps;
  for (int row = threadIdx.x / filters; row < rows; row += blockDim.x / filters) {
    const auto [channel, tap] = block.taps().divide(row);
    out[row * filters] = block.at(filter, channel, tap);
  }
}

using Sums = float4[kFiltersPerThread];

__device__ __forceinline__ void add_tap(Sums& sums, const float4* weights, int groups,
                                        float4 pixels) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const float4 four = weights[half * groups];
    add_product(sums[4 * half], four.x, pixels);
    add_product(sums[4 * half + 1], four.y, pixels);
    add_product(sums[4 * half + 2], four.z, pixels);
    add_product(sums[4 * half + 3], four.w, pixels);
  }
}

// With `kSide` 0, for any window and stride.
template <int kSide>
__device__ __forceinline__ void add_channel(Sums& sums, const Correlation& problem,
                                            const Tiling& tiling, const float* corner,
                                            const float4* weights) {
  if constexpr (kSide > 0) {
    const Footprint<kSide> footprint(corner, tiling.canvas);
#pragma unroll
    for (int tap = 0; tap < kSide * kSide; ++tap) {
      add_tap(sums, weights + tap * 2 * tiling.groups, tiling.groups, footprint.under(tap));
    }
  } else {
    for (int y = 0; y < problem.window.rows; ++y) {
      const float* upper = corner + tiling.canvas.at(y, 0);
      const float* lower = corner + tiling.canvas.at(y + problem.stride.rows, 0);
      for (int x = 0; x < problem.window.columns; ++x, weights += 2 * tiling.groups) {
        const int right = x + problem.stride.columns;
        add_tap(sums, weights, tiling.groups, {upper[x], upper[right], lower[x], lower[right]});
      }
    }
  }
}

template <int kSide>
__global__ void __launch_bounds__(kMaxThreads)
    correlate(const __grid_constant__ Correlation problem, const __grid_constant__ Tiling tiling,
              const float4* __restrict__ packed) {
  const int filter_tile = blockIdx.x % tiling.filter_tiles;
  const int image = blockIdx.x / tiling.filter_tiles / tiling.bands.count;
  const BandView band(problem, tiling.bands, blockIdx.x / tiling.filter_tiles % tiling.bands.count);
  const int first_filter = filter_tile * tiling.filters();

  const int lanes = kWarpSize / tiling.groups;
  const int group = lane_index() / lanes;
  const int patch = warp_index() * lanes + lane_index() % lanes;
  const auto [row, column] =
      tiling.patch_columns.divide(lesser(patch, tiling.bands.patches.area() - 1));
  const int corner =
      tiling.canvas.at(2 * row * problem.stride.rows, 2 * column * problem.stride.columns);

  Sums sums;
#pragma unroll
  for (int own = 0; own < kFiltersPerThread; ++own) {
    const int filter = lesser(first_filter + own * tiling.groups + group, problem.filters - 1);
    sums[own] = splat(problem.sink.epilogue.bias_of(filter));
  }

  float* canvas = shared_memory();
  float4* weights = shared_memory<float4>(tiling.canvas_bytes());
  const int per_channel = problem.window.area() * tiling.filters() / 4;
  clear_shared(tiling.canvas_bytes());
  for (int first = 0; first < problem.channels; first += tiling.chunk) {
    const int channels = lesser(tiling.chunk, problem.channels - first);
    const float4* wanted = packed + (filter_tile * problem.channels + first) * per_channel;
    for (int i = threadIdx.x; i < channels * per_channel; i += blockDim.x) {
      __pipeline_memcpy_async(weights + i, wanted + i, sizeof(float4));
    }
    __pipeline_commit();
    tiling.canvas.fill(canvas, problem.source, band, image * problem.channels + first, channels);
    __pipeline_wait_prior(0);
    __syncthreads();
    for (int channel = 0; channel < channels; ++channel) {
      add_channel<kSide>(sums, problem, tiling, canvas + channel * tiling.canvas.plane + corner,
                         weights + channel * per_channel + group);
    }
    __syncthreads();
  }

  float* result = shared_memory();
  if (patch < tiling.bands.patches.area()) {
#pragma unroll
    for (int own = 0; own < kFiltersPerThread; ++own) {
      tiling.result.put(result, problem.sink, tiling.bands.sink, own * tiling.groups + group,
                        {row, column}, sums[own]);
    }
  }
  __syncthreads();
  tiling.result.write(result, problem, band, image, first_filter);
}

template <class Op>
bool supports(const Conv2dShape& shape, const Device& device) {
  return plan(correlation_of<Op>(shape), device).has_value();
}

template <class Op>
std::size_t scratch_bytes(const Conv2dShape& shape, const Device& device) {
  const Correlation problem = correlation_of<Op>(shape);
  const Tiling tiling = *plan(problem, device);
  return sizeof(float) * tiling.filter_tiles * tiling.filters() * problem.channels *
         problem.window.area();
}

template <class Op>
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const Correlation problem = correlation_of(shape, op);
  const Tiling tiling = *plan(problem, launch.device);
  const WeightBlock block(problem, tiling.filters(), lesser(tiling.chunk, 8));
  enqueue(pack_weights,
          {tiling.filter_tiles * ceil_div(problem.channels, block.channels()), kFlatThreads,
           block.shared_bytes()},
          launch, problem, block, tiling.groups, static_cast<float*>(launch.scratch));

  const int weight_bytes = tiling.chunk * problem.window.area() * tiling.filters() * sizeof(float);
  const Grid grid{problem.batch * tiling.bands.count * tiling.filter_tiles,
                  round_up(tiling.bands.patches.area() * tiling.groups, kWarpSize),
                  greater(tiling.canvas_bytes() + weight_bytes, tiling.result.bytes(problem.sink))};
  const int side = footprint_side(problem);
  enqueue(side == 3   ? correlate<3>
          : side == 5 ? correlate<5>
                      : correlate<0>,
          grid, launch, problem, tiling, static_cast<const float4*>(launch.scratch));
}

}  // namespace flashcnn::cuda::tiled
