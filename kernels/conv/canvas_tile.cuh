// A band's canvas in shared memory, in fp32, and the 2x2 patches that threads compute from it.
#pragma once

#include "kernels/common/banks.hpp"
#include "kernels/common/patch.cuh"
#include "kernels/conv/band.cuh"

namespace flashcnn::cuda {

struct CanvasTile {
  int pitch;       // From an even row to the next row.
  int pair_pitch;  // From an even row to the next even row.
  int plane;

  // For lanes that each read the float2s under consecutive patches. `lanes` of them then meet
  // distinct banks, also across the end of a row of patches.
  static CanvasTile for_patches(const Bands& bands, int lanes) {
    const int pitch = round_up(bands.canvas.columns, 2);
    const int pair_pitch = pad_like(2 * pitch, 2 * bands.patches.columns, lesser(2 * lanes, 32));
    return {pitch, pair_pitch, round_up(ceil_div(bands.canvas.rows, 2) * pair_pitch, 4)};
  }

  [[nodiscard]] constexpr int at(int y, int x) const {
    return (y >> 1) * pair_pitch + (y & 1) * pitch + x;
  }

  // Writes the same places for any planes, so the zeros around them need clearing only once.
  __device__ void fill(float* tile, const Source& source, const BandView& band, int first_plane,
                       int planes) const {
    band.for_each_source(first_plane, planes, [&](int index, int p, int offset) {
      const float value = __ldg(source.values + index);
      const int max_position = source.pooled ? __ldg(source.argmax + index) : 0;
      band.place(offset, [&](int y, int x, int position) {
        tile[p * plane + at(y, x)] = position == max_position ? value : 0;
      });
    });
  }
};

// The pixels under one patch, for a square window of odd side at stride 1, in registers.
template <int kSide>
struct Footprint {
  float pixels[kSide + 1][kSide + 1];

  __device__ Footprint(const float* corner, const CanvasTile& tile) {
#pragma unroll
    for (int y = 0; y <= kSide; ++y) {
#pragma unroll
      for (int x = 0; x <= kSide; x += 2) {
        const float2 pair = *reinterpret_cast<const float2*>(corner + tile.at(y, x));
        pixels[y][x] = pair.x;
        pixels[y][x + 1] = pair.y;
      }
    }
  }

  // What one weight meets at the four positions of the patch.
  __device__ float4 under(int tap) const {
    const int y = tap / kSide;
    const int x = tap % kSide;
    return {pixels[y][x], pixels[y][x + 1], pixels[y + 1][x], pixels[y + 1][x + 1]};
  }
};

// The side of the window, if a `Footprint` is compiled for it; otherwise 0.
inline int footprint_side(const Correlation& problem) {
  const bool usual = problem.window == Extent{3, 3} || problem.window == Extent{5, 5};
  return usual && problem.stride == Extent{1, 1} ? problem.window.rows : 0;
}

// A band of an output gradient in shared memory: for each filter, a float4 per patch. Like
// `CanvasTile::fill`, it leaves alone the places that are always zero.
__device__ __forceinline__ void fill_patches(float4* tile, const Source& gradient,
                                             const Bands& bands, const BandView& band,
                                             int first_plane, int planes) {
  band.for_each_sink(first_plane, planes, [&](int index, int plane, int offset) {
    float4* patches = tile + plane * bands.patches.area();
    const float value = __ldg(gradient.values + index);
    if (gradient.pooled) {
      patches[offset] = unpool(value, __ldg(gradient.argmax + index));
    } else {
      const auto [y, x] = bands.sink.columns.divide(offset);
      float4* patch = patches + y / 2 * bands.patches.columns + x / 2;
      reinterpret_cast<float*>(patch)[y % 2 * 2 + x % 2] = value;
    }
  });
}

}  // namespace flashcnn::cuda
