// From fp32 planes in global memory to bf16 cells in shared memory, in two moves. `fetch` starts
// copying the next image as it lies, while the tensor cores work on this one; `convert` then turns
// eight channels of a pixel into a cell.
#pragma once

#include "kernels/conv/band.cuh"
#include "kernels/tensor_core/products.cuh"

namespace flashcnn::cuda::tensor_core {

// A band of `channels` planes in shared memory: its values, then its argmax bytes if pooled.
struct Landing {
  int start;
  int channels;
  Divisor area;
  bool pooled;

  [[nodiscard]] constexpr int argmax_start() const {
    return start + channels * area.value() * static_cast<int>(sizeof(float));
  }
  [[nodiscard]] constexpr int end() const {
    return round_up(argmax_start() + (pooled ? channels * area.value() : 0), kVectorBytes);
  }

  // For one element of the band, as `Band::for_each` names it.
  __device__ void fetch(const Source& source, int index, int channel, int offset) const {
    const int at = channel * area.value() + offset;
    copy_async(start + at * sizeof(float), source.values + index);
    if (pooled) shared_memory<std::uint8_t>(argmax_start())[at] = __ldg(source.argmax + index);
  }

  // The block calls `place(group, offset, cell_at)` for each pixel of each group of channels.
  // `cell_at(position)` is the cell at that position of a pooled pixel's patch, or at 0 the cell.
  template <class Place>
  __device__ void convert(Place place) const {
    const int cells = ceil_div(channels, kVectorWidth) * area.value();
    for (int i = thread_index(); i < cells; i += blockDim.x) {
      const auto [group, offset] = area.divide(i);
      float values[kVectorWidth] = {};
      int winners[kVectorWidth] = {};
#pragma unroll
      for (int c = 0; c < kVectorWidth; ++c) {
        const int channel = group * kVectorWidth + c;
        if (channel >= channels) continue;
        const int at = channel * area.value() + offset;
        values[c] = shared_memory(start)[at];
        if (pooled) winners[c] = shared_memory<std::uint8_t>(argmax_start())[at];
      }
      place(group, offset, [&](int position) {
        const auto pair = [&](int c) {
          return pack(winners[c] == position ? values[c] : 0,
                      winners[c + 1] == position ? values[c + 1] : 0);
        };
        return uint4{pair(0), pair(2), pair(4), pair(6)};
      });
    }
  }
};

// A correlation's source, on its way to the canvas.
struct CanvasStaging {
  Landing landing;
  Sweep sweep;  // Over the canvas, which follows the landing.

  CanvasStaging(const Correlation& problem, const Bands& bands, int start)
      : landing{start, problem.channels, bands.source.area, problem.source.pooled},
        sweep({Planes::for_patches(problem.channels, bands.canvas, bands.patches.columns),
               problem.stride, bands.patches},
              problem.window) {}

  [[nodiscard]] constexpr int canvas() const { return landing.end(); }
  [[nodiscard]] constexpr int end() const { return canvas() + sweep.grid.planes.bytes(); }

  __device__ void fetch(const Source& source, const BandView& band, int image) const {
    band.for_each_source(
        image * landing.channels, landing.channels,
        [&](int index, int channel, int offset) { landing.fetch(source, index, channel, offset); });
  }

  __device__ void convert(const BandView& band) const {
    landing.convert([&](int group, int offset, auto cell_at) {
      band.place(offset, [&](int y, int x, int position) {
        *shared_memory<uint4>(canvas() + sweep.grid.planes.offset(group, y, x)) = cell_at(position);
      });
    });
  }
};

// Sizes in bytes stay within an int for layers up to this, which is far past any shared memory.
inline bool is_small(const Correlation& problem) {
  constexpr std::int64_t kMaxWeights = 1 << 24;
  return std::int64_t{problem.filters + kTileSize} * (problem.channels + kTileSize) *
             problem.window.area() <=
         kMaxWeights;
}

}  // namespace flashcnn::cuda::tensor_core
