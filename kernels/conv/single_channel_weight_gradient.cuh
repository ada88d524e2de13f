// The weight gradient for one input channel; 3x3 or 5x5 at stride 1.
// Mapping:  a warp has two filters, and its lanes share the patches. Each lane sums every weight of
//           both, and the warp adds its lanes together after the last image.
// Gain:     "tiled" gives a lane five weights, so a filter of nine would leave most lanes idle.
// Numerics: fp32.
#pragma once

#include "kernels/conv/batch_split.cuh"
#include "kernels/conv/canvas_tile.cuh"

namespace flashcnn::cuda::single_channel_weight_gradient {

inline constexpr int kWarps = 8;
inline constexpr int kFiltersPerWarp = 2;
inline constexpr int kFiltersPerBlock = kWarps * kFiltersPerWarp;

struct Tiling {
  Bands bands;
  int filters;  // Per block.
  CanvasTile canvas;
  Divisor patch_columns;
  BatchSplit split;

  [[nodiscard]] constexpr int shared_bytes() const {
    return canvas.plane * sizeof(float) + filters * bands.patches.area() * sizeof(float4);
  }
};

inline std::size_t partial_bytes(const WeightGradient& problem, const Tiling& tiling) {
  return sizeof(float) * tiling.split.rows() * problem.count();
}

inline std::optional<Tiling> plan(const WeightGradient& problem, const Device& device) {
  const Correlation& forward = problem.forward;
  if (forward.channels != 1 || footprint_side(forward) == 0) return std::nullopt;
  const int filters = lesser(round_up(forward.filters, kFiltersPerWarp), kFiltersPerBlock);
  return plan_with_tallest_bands(
      forward, 1 << 8,
      [&](const Bands& bands) {
        return Tiling{bands, filters, CanvasTile::for_patches(bands, kWarpSize),
                      bands.patches.columns,
                      BatchSplit(ceil_div(forward.filters, filters), bands, forward.batch,
                                 2 * device.processors)};
      },
      [&](const Tiling& tiling) {
        return tiling.shared_bytes() <= shared_budget(device) &&
               partial_bytes(problem, tiling) <= kMaxPartialBytes;
      });
}

template <int kSide>
__global__ void __launch_bounds__(kWarps* kWarpSize, 2)
    accumulate(const __grid_constant__ WeightGradient problem,
               const __grid_constant__ Tiling tiling, float* __restrict__ partials) {
  constexpr int kTaps = kSide * kSide;
  const Correlation& forward = problem.forward;
  const BandView band(forward, tiling.bands, tiling.split.band());
  const int first_filter = tiling.split.tile() * tiling.filters;
  const int filters = lesser(tiling.filters, forward.filters - first_filter);
  const int own_filters = warp_index() * kFiltersPerWarp;
  const int patches = tiling.bands.patches.area();

  float* canvas = shared_memory();
  float4* gradients = shared_memory<float4>(tiling.canvas.plane * sizeof(float));
  clear_shared(tiling.shared_bytes());

  float sums[kFiltersPerWarp][kTaps + 1] = {};
  for (int image = tiling.split.first_image(); image < forward.batch;
       image += tiling.split.splits) {
    tiling.canvas.fill(canvas, forward.source, band, image, 1);
    fill_patches(gradients, problem.gradient, tiling.bands, band,
                 image * forward.filters + first_filter, filters);
    __syncthreads();
    for (int patch = lane_index(); own_filters < filters && patch < patches; patch += kWarpSize) {
      const auto [row, column] = tiling.patch_columns.divide(patch);
      const Footprint<kSide> footprint(canvas + tiling.canvas.at(2 * row, 2 * column),
                                       tiling.canvas);
#pragma unroll
      for (int f = 0; f < kFiltersPerWarp; ++f) {
        const float4 gradient = gradients[(own_filters + f) * patches + patch];
#pragma unroll
        for (int tap = 0; tap < kTaps; ++tap) add_dot(sums[f][tap], gradient, footprint.under(tap));
        add_dot(sums[f][kTaps], gradient, splat(1));
      }
    }
    __syncthreads();
  }

  float* out = partials + tiling.split.row() * problem.count() + first_filter * (kTaps + 1);
#pragma unroll
  for (int f = 0; f < kFiltersPerWarp; ++f) {
    if (own_filters + f >= filters) return;
    float mine = 0;  // Lane k keeps weight k, so that the warp writes a filter at once.
#pragma unroll
    for (int tap = 0; tap <= kTaps; ++tap) {
      const float total = WarpReducer::sum(sums[f][tap]);
      if (lane_index() == tap) mine = total;
    }
    if (lane_index() <= kTaps) out[(own_filters + f) * (kTaps + 1) + lane_index()] = mine;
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
  enqueue(footprint_side(problem.forward) == 3 ? accumulate<3> : accumulate<5>,
          {tiling.split.blocks(), kWarps * kWarpSize, tiling.shared_bytes()}, launch, problem,
          tiling, partials);
  sum_partials(partials, tiling.split.rows(), problem.count(), problem.sink, launch);
}

}  // namespace flashcnn::cuda::single_channel_weight_gradient
