// The weight gradient with the input and the output gradient staged in shared memory.
// Mapping:  a warp has eight filters, and each of its lanes five of a filter's weights. The lanes
//           read one gradient, as a broadcast, and each the pixel that its weight met.
// Gain:     "direct" reads both tensors once per weight. Here a 2x2 patch takes 28 shared loads for
//           160 products, and no sum leaves its register before the last image.
// Numerics: fp32.
#pragma once

#include "kernels/common/banks.hpp"
#include "kernels/conv/batch_split.cuh"
#include "kernels/conv/canvas_tile.cuh"

namespace flashcnn::cuda::tiled_weight_gradient {

inline constexpr int kWarps = 8;
inline constexpr int kFiltersPerWarp = 8;
inline constexpr int kColumnsPerLane = 5;
inline constexpr int kTileColumns = kColumnsPerLane * kWarpSize;

struct Tiling {
  Bands bands;
  int groups;  // Of filters. The kWarps / groups warps of a group share the patches.
  int column_tiles;
  int planes;  // Of the canvas: as many channels as one tile's columns can touch.
  CanvasTile canvas;
  Divisor patch_columns;
  BatchSplit split;

  [[nodiscard]] constexpr int filters() const { return groups * kFiltersPerWarp; }
  [[nodiscard]] constexpr int slices() const { return kWarps / groups; }
  [[nodiscard]] constexpr int partial_rows() const { return split.rows() * slices(); }
  [[nodiscard]] constexpr int canvas_bytes() const {
    return round_up(planes * canvas.plane, 4) * sizeof(float);
  }
  [[nodiscard]] constexpr int shared_bytes() const {
    return canvas_bytes() + filters() * bands.patches.area() * sizeof(float4);
  }
};

inline std::size_t partial_bytes(const WeightGradient& problem, const Tiling& tiling) {
  return sizeof(float) * tiling.partial_rows() * problem.count();
}

inline std::optional<Tiling> plan(const WeightGradient& problem, const Device& device) {
  const Correlation& forward = problem.forward;
  const int taps = forward.window.area();
  int groups = 1;
  while (groups < kWarps && groups * kFiltersPerWarp < forward.filters) groups *= 2;
  const int column_tiles = ceil_div(problem.columns(), kTileColumns);
  const int tiles = column_tiles * ceil_div(forward.filters, groups * kFiltersPerWarp);
  const int planes = lesser(ceil_div(kTileColumns - 1, taps), forward.channels) + 1;
  return plan_with_tallest_bands(
      forward, 1 << 10,
      [&](const Bands& bands) {
        // With these pitches, weight k finds its pixel in bank k, plus a constant.
        const int pitch = pad_like(bands.canvas.columns, forward.window.columns, kWarpSize);
        const CanvasTile canvas{pitch, 2 * pitch,
                                pad_like(bands.canvas.rows * pitch, taps, kWarpSize)};
        return Tiling{bands,
                      groups,
                      column_tiles,
                      planes,
                      canvas,
                      bands.patches.columns,
                      BatchSplit(tiles, bands, forward.batch, 2 * device.processors)};
      },
      [&](const Tiling& tiling) {
        return tiling.shared_bytes() <= shared_budget(device) &&
               partial_bytes(problem, tiling) <= kMaxPartialBytes;
      });
}

using Sums = float[kFiltersPerWarp][kColumnsPerLane];

// `weights` holds where each of the lane's weights finds its pixel for the first output.
__device__ __forceinline__ void add_image(Sums& sums, const Tiling& tiling, Extent stride,
                                          const float* canvas, const float4* gradients,
                                          const int (&weights)[kColumnsPerLane]) {
  const int patches = tiling.bands.patches.area();
  const int down = stride.rows * tiling.canvas.pitch;
  for (int patch = warp_index() / tiling.groups; patch < patches; patch += tiling.slices()) {
    const auto [row, column] = tiling.patch_columns.divide(patch);
    const float* corner = canvas + 2 * (row * down + column * stride.columns);
    float4 pixels[kColumnsPerLane];
#pragma unroll
    for (int j = 0; j < kColumnsPerLane; ++j) {
      const float* at = corner + weights[j];
      pixels[j] = {at[0], at[stride.columns], at[down], at[down + stride.columns]};
    }
#pragma unroll
    for (int f = 0; f < kFiltersPerWarp; ++f) {
      const float4 gradient = gradients[f * patches + patch];
#pragma unroll
      for (int j = 0; j < kColumnsPerLane; ++j) add_dot(sums[f][j], gradient, pixels[j]);
    }
  }
}

static __global__ void __launch_bounds__(kWarps* kWarpSize, 2)
    accumulate(const __grid_constant__ WeightGradient problem,
               const __grid_constant__ Tiling tiling, float* __restrict__ partials) {
  const Correlation& forward = problem.forward;
  const BandView band(forward, tiling.bands, tiling.split.band());
  const int taps = forward.window.area();
  const int first_column = tiling.split.tile() % tiling.column_tiles * kTileColumns;
  const int first_filter = tiling.split.tile() / tiling.column_tiles * tiling.filters();
  const int first_channel = first_column / taps;
  const int channels = lesser(tiling.planes, forward.channels - first_channel);
  const int filters = lesser(tiling.filters(), forward.filters - first_filter);
  const int own_filters = warp_index() % tiling.groups * kFiltersPerWarp;

  int weights[kColumnsPerLane];
#pragma unroll
  for (int j = 0; j < kColumnsPerLane; ++j) {
    const int column = lesser(first_column + j * kWarpSize + lane_index(), problem.columns() - 1);
    const int tap = column % taps;
    weights[j] = (column / taps - first_channel) * tiling.canvas.plane +
                 tiling.canvas.at(tap / forward.window.columns, tap % forward.window.columns);
  }

  float* canvas = shared_memory();
  float4* gradients = shared_memory<float4>(tiling.canvas_bytes());
  clear_shared(tiling.shared_bytes());
  if (channels < tiling.planes) {  // The plane after the last channel is the bias's input.
    for (int i = threadIdx.x; i < tiling.canvas.plane; i += blockDim.x) {
      canvas[channels * tiling.canvas.plane + i] = 1;
    }
  }

  Sums sums{};
  for (int image = tiling.split.first_image(); image < forward.batch;
       image += tiling.split.splits) {
    tiling.canvas.fill(canvas, forward.source, band, image * forward.channels + first_channel,
                       channels);
    fill_patches(gradients, problem.gradient, tiling.bands, band,
                 image * forward.filters + first_filter, filters);
    __syncthreads();
    add_image(sums, tiling, forward.stride, canvas,
              gradients + own_filters * tiling.bands.patches.area(), weights);
    __syncthreads();
  }

  const int partial_row = tiling.split.row() * tiling.slices() + warp_index() / tiling.groups;
  float* out = partials + partial_row * problem.count();
#pragma unroll
  for (int f = 0; f < kFiltersPerWarp; ++f) {
#pragma unroll
    for (int j = 0; j < kColumnsPerLane; ++j) {
      const int column = first_column + j * kWarpSize + lane_index();
      if (own_filters + f < filters && column < problem.columns()) {
        out[(first_filter + own_filters + f) * problem.columns() + column] = sums[f][j];
      }
    }
  }
}

template <class Op>
bool supports(const Conv2dShape& shape, const Device& device) {
  return plan(weight_gradient_of<Op>(shape), device).has_value();
}

template <class Op>
std::size_t scratch_bytes(const Conv2dShape& shape, const Device& device) {
  const WeightGradient problem = weight_gradient_of<Op>(shape);
  return partial_bytes(problem, *plan(problem, device));
}

template <class Op>
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const WeightGradient problem = weight_gradient_of(shape, op);
  const Tiling tiling = *plan(problem, launch.device);
  auto* partials = static_cast<float*>(launch.scratch);
  enqueue(accumulate, {tiling.split.blocks(), kWarps * kWarpSize, tiling.shared_bytes()}, launch,
          problem, tiling, partials);
  sum_partials(partials, tiling.partial_rows(), problem.count(), problem.sink, launch);
}

}  // namespace flashcnn::cuda::tiled_weight_gradient
