// Cross-correlation of one input channel, as in a network's first layer; 3x3 or 5x5 at stride 1.
// Mapping:  a block per band of an image and 16 filters. A thread loads the pixels under its 2x2
//           patch once, and passes every filter over them. In the input gradient it keeps the
//           patch's four sums instead, and the channels pass.
// Gain:     "tiled" spends a launch on packing these few weights, and in the input gradient seven
//           eighths of its products on filters that do not exist.
// Numerics: fp32.
#pragma once

#include "kernels/conv/canvas_tile.cuh"

namespace flashcnn::cuda::single_channel {

inline constexpr int kMaxThreads = 256;
inline constexpr int kPlanesPerBlock = 16;

// "Planes" are the filters going forward, and the channels of the gradient going back.
struct Tiling {
  Bands bands;
  int planes;
  int plane_tiles;
  int canvas_bytes;
  CanvasTile canvas;
  ResultTile result;
  Divisor patch_columns;
  int shared_bytes;
};

// A filter's taps and then its bias, padded for 16-byte loads.
template <int kSide>
struct alignas(16) Filter {
  float taps[round_up(kSide * kSide + 1, 4)];

  __device__ float bias() const { return taps[kSide * kSide]; }

  __device__ void add_to(float4& sums, const Footprint<kSide>& footprint) const {
#pragma unroll
    for (int tap = 0; tap < kSide * kSide; ++tap)
      add_product(sums, taps[tap], footprint.under(tap));
  }
};

inline constexpr int kFilterBytes = kPlanesPerBlock * sizeof(Filter<5>);

inline std::optional<Tiling> plan(const Correlation& problem, const Device& device) {
  const bool backward = problem.flipped;
  const int all_planes = backward ? problem.channels : problem.filters;
  if ((backward ? problem.filters : problem.channels) != 1 || footprint_side(problem) == 0) {
    return std::nullopt;
  }
  const int planes = lesser(all_planes, kPlanesPerBlock);
  return plan_with_tallest_bands(
      problem, kMaxThreads,
      [&](const Bands& bands) {
        const CanvasTile canvas = CanvasTile::for_patches(bands, kWarpSize);
        const int canvas_bytes = (backward ? planes : 1) * canvas.plane * sizeof(float);
        const ResultTile result{backward ? 1 : planes, bands.sink.area.value()};
        return Tiling{bands,
                      planes,
                      ceil_div(all_planes, planes),
                      canvas_bytes,
                      canvas,
                      result,
                      bands.patches.columns,
                      canvas_bytes + kFilterBytes + result.bytes(problem.sink)};
      },
      [&](const Tiling& tiling) { return tiling.shared_bytes <= shared_budget(device); });
}

template <int kSide>
__device__ __forceinline__ void load_filters(Filter<kSide>* filters, const Correlation& problem,
                                             int first, int count) {
  constexpr int kTaps = kSide * kSide;
  for (int i = threadIdx.x; i < count * kTaps; i += blockDim.x) {
    const int plane = first + i / kTaps;
    filters[i / kTaps].taps[i % kTaps] =
        problem.flipped ? problem.weight(0, plane, i % kTaps) : problem.weight(plane, 0, i % kTaps);
  }
  if (threadIdx.x < count) {
    filters[threadIdx.x].taps[kTaps] = problem.sink.epilogue.bias_of(first + threadIdx.x);
  }
}

template <int kSide, bool kBackward>
__global__ void __launch_bounds__(kMaxThreads)
    correlate(const __grid_constant__ Correlation problem, const __grid_constant__ Tiling tiling) {
  const int tiles = kBackward ? 1 : tiling.plane_tiles;
  const int first_filter = blockIdx.x % tiles * tiling.planes;
  const int image = blockIdx.x / tiles / tiling.bands.count;
  const BandView band(problem, tiling.bands, blockIdx.x / tiles % tiling.bands.count);
  const bool has_patch = threadIdx.x < tiling.bands.patches.area();
  const auto [row, column] = tiling.patch_columns.divide(threadIdx.x);

  float* canvas = shared_memory();
  auto* filters = shared_memory<Filter<kSide>>(tiling.canvas_bytes);
  float* result = shared_memory(tiling.canvas_bytes + kFilterBytes);
  const float* corner = canvas + tiling.canvas.at(2 * row, 2 * column);
  const Extent patch{row, column};
  clear_shared(tiling.canvas_bytes);

  if constexpr (kBackward) {
    float4 sums{};
    for (int first = 0; first < problem.channels; first += tiling.planes) {
      const int count = lesser(tiling.planes, problem.channels - first);
      load_filters(filters, problem, first, count);
      tiling.canvas.fill(canvas, problem.source, band, image * problem.channels + first, count);
      __syncthreads();
      for (int i = 0; has_patch && i < count; ++i) {
        const Filter<kSide> filter = filters[i];
        filter.add_to(sums, {corner + i * tiling.canvas.plane, tiling.canvas});
      }
      __syncthreads();
    }
    if (has_patch) tiling.result.put(result, problem.sink, tiling.bands.sink, 0, patch, sums);
  } else {
    const int count = lesser(tiling.planes, problem.filters - first_filter);
    load_filters(filters, problem, first_filter, count);
    tiling.canvas.fill(canvas, problem.source, band, image, 1);
    __syncthreads();
    if (has_patch) {
      const Footprint<kSide> footprint(corner, tiling.canvas);
      for (int i = 0; i < count; ++i) {
        const Filter<kSide> filter = filters[i];
        float4 sums = splat(filter.bias());
        filter.add_to(sums, footprint);
        tiling.result.put(result, problem.sink, tiling.bands.sink, i, patch, sums);
      }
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
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  constexpr bool kBackward = !kIsForward<Op>;
  const Correlation problem = correlation_of(shape, op);
  const Tiling tiling = *plan(problem, launch.device);
  const Grid grid{problem.batch * tiling.bands.count * (kBackward ? 1 : tiling.plane_tiles),
                  round_up(tiling.bands.patches.area(), kWarpSize), tiling.shared_bytes};
  enqueue(footprint_side(problem) == 3 ? correlate<3, kBackward> : correlate<5, kBackward>, grid,
          launch, problem, tiling);
}

}  // namespace flashcnn::cuda::single_channel
