// Moving a band, some whole rows of consecutive planes, between global and shared memory.
//
// Rows of 13 or 26 floats start anywhere, so a thread that fetched what it needs would waste much
// of each sector. Bands are walked in memory order instead, and rearranged in shared memory.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/common/divisor.hpp"
#include "kernels/conv/correlation.cuh"

namespace flashcnn::cuda {

struct Band {
  Extent plane;
  int rows;
  Divisor area = rows * plane.columns;
  Divisor columns = plane.columns;

  // The block calls `visit(global index, plane, offset in the band)` for the rows from `top` on.
  template <class Visit>
  __device__ void for_each(int first_plane, int planes, int top, Visit visit) const {
    const int start = (first_plane * plane.rows + top) * plane.columns;
    // Warps start at multiples of 32 elements, so that no sector is split between two of them.
    int first = thread_index() - start % kWarpSize;
    if (first < 0) first += blockDim.x;
#pragma unroll 4
    for (int i = first; i < planes * area.value(); i += blockDim.x) {
      const auto [p, offset] = area.divide(i);
      visit(start + p * plane.area() + offset, p, offset);
    }
  }
};

// An image's sums, cut into bands of whole rows of 2x2 patches, a band to a block.
struct Bands {
  Extent patches;  // Of one band.
  int count;
  Extent canvas;  // What the windows of one band cover.
  Band source, sink;

  Bands(const Correlation& problem, int most_patch_rows)
      : count(ceil_div(problem.sink.patches().rows, most_patch_rows)) {
    patches = {ceil_div(problem.sink.patches().rows, count), problem.sink.patches().columns};
    canvas = {(2 * patches.rows - 1) * problem.stride.rows + problem.window.rows,
              (2 * patches.columns - 1) * problem.stride.columns + problem.window.columns};
    int source_rows = ceil_div(canvas.rows, problem.spread.rows);
    if (problem.source.pooled) source_rows = source_rows / 2 + 1;
    source = {problem.source.stored, lesser(source_rows, problem.source.stored.rows)};
    sink = {problem.sink.stored, lesser(sink_step(problem), problem.sink.stored.rows)};
  }

  // Whether the sizes above, and those of tiles made from them, are far from overflowing.
  static bool can_cut(const Correlation& problem) {
    constexpr int kMaxSide = 64;
    constexpr int kMaxColumns = 1 << 12;
    constexpr int kMaxChannels = 1 << 12;
    for (const Extent e : {problem.window, problem.stride, problem.spread}) {
      if (e.rows > kMaxSide || e.columns > kMaxSide) return false;
    }
    return greater(problem.source.stored.columns, problem.sink.stored.columns) <= kMaxColumns &&
           greater(problem.channels, problem.filters) <= kMaxChannels;
  }

  [[nodiscard]] constexpr int sink_step(const Correlation& problem) const {
    return patches.rows * (problem.sink.pooled ? 1 : 2);
  }
};

// One block's band. The last may overhang the image.
class BandView {
 public:
  __device__ BandView(const Correlation& problem, const Bands& bands, int index)
      : problem_(problem),
        bands_(bands),
        origin_row_(problem.origin.rows - index * 2 * bands.patches.rows * problem.stride.rows),
        sink_top_(index * bands.sink_step(problem)) {
    const int first_row = ceil_div(greater(-origin_row_, 0), problem.spread.rows);
    source_top_ = lesser(first_row >> (problem.source.pooled ? 1 : 0),
                         problem.source.stored.rows - bands.source.rows);
  }

  template <class Visit>
  __device__ void for_each_source(int first_plane, int planes, Visit visit) const {
    bands_.source.for_each(first_plane, planes, source_top_, visit);
  }

  template <class Visit>
  __device__ void for_each_sink(int first_plane, int planes, Visit visit) const {
    const int inside = (problem_.sink.stored.rows - sink_top_) * problem_.sink.stored.columns;
    bands_.sink.for_each(first_plane, planes, sink_top_, [&](int index, int plane, int offset) {
      if (offset < inside) visit(index, plane, offset);
    });
  }

  // Calls `put(canvas row, canvas column, position in its patch)` for each pixel that the stored
  // element at `offset` stands for: one or, if pooled, four.
  template <class Put>
  __device__ void place(int offset, Put put) const {
    const auto [row, column] = bands_.source.columns.divide(offset);
    const auto put_if_covered = [&](int y, int x, int position) {
      y = y * problem_.spread.rows + origin_row_;
      x = x * problem_.spread.columns + problem_.origin.columns;
      if (in_range(y, bands_.canvas.rows) && in_range(x, bands_.canvas.columns))
        put(y, x, position);
    };
    if (!problem_.source.pooled) return put_if_covered(source_top_ + row, column, 0);
#pragma unroll
    for (int position = 0; position < 4; ++position) {
      put_if_covered(2 * (source_top_ + row) + position / 2, 2 * column + position % 2, position);
    }
  }

 private:
  const Correlation& problem_;
  const Bands& bands_;
  int origin_row_;  // Of the source on this band's canvas.
  int source_top_;
  int sink_top_;
};

// A band's results in shared memory, as they will lie in global memory.
struct ResultTile {
  int filters = 0;
  int pitch = 0;  // Between filters.

  [[nodiscard]] constexpr int bytes(const Sink& sink) const {
    return round_up(filters * pitch * (sink.pooled ? 5 : 4), 16);
  }

  // Takes one patch of sums, bias included, row by row.
  __device__ void put(float* tile, const Sink& sink, const Band& band, int filter, Extent patch,
                      float4 sums) const {
    const int columns = band.plane.columns;
    if (sink.pooled) {
      const MaxWithIndex maximum = rectified_max(sums.x, sums.y, sums.z, sums.w);
      const int at = filter * pitch + patch.rows * columns + patch.columns;
      tile[at] = maximum.value;
      argmax(tile)[at] = maximum.position;
      return;
    }
    float* at = tile + filter * pitch + 2 * (patch.rows * columns + patch.columns);
    const bool below = 2 * patch.rows + 1 < band.rows;
    if (columns % 2 == 0 && pitch % 2 == 0) {
      // Every other row of patches writes its lower half first, which adjoins the next one's upper
      // half. Neighbouring lanes then meet neighbouring banks across that boundary.
#pragma unroll
      for (int turn = 0; turn < 2; ++turn) {
        const bool lower = (patch.rows + turn) % 2 != 0;
        if (lower && !below) continue;
        store_pair(at + (lower ? columns : 0), lower ? sums.z : sums.x, lower ? sums.w : sums.y);
      }
      return;
    }
    const bool right = 2 * patch.columns + 1 < columns;
    at[0] = sums.x;
    if (right) at[1] = sums.y;
    if (below) at[columns] = sums.z;
    if (below && right) at[columns + 1] = sums.w;
  }

  __device__ void write(float* tile, const Correlation& problem, const BandView& band, int image,
                        int first_filter) const {
    const Sink& sink = problem.sink;
    band.for_each_sink(image * problem.filters + first_filter,
                       lesser(filters, problem.filters - first_filter),
                       [&](int index, int filter, int offset) {
                         const int at = filter * pitch + offset;
                         sink.values[index] = sink.epilogue.finish(index, tile[at]);
                         if (sink.pooled) sink.argmax[index] = argmax(tile)[at];
                       });
  }

 private:
  // As a float2, the compiler splits it, to share code with the stores of odd rows.
  __device__ static void store_pair(float* at, float first, float second) {
    const auto address = static_cast<unsigned>(__cvta_generic_to_shared(at));
    asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(address), "f"(first), "f"(second)
                 : "memory");
  }

  __device__ std::uint8_t* argmax(float* tile) const {
    return reinterpret_cast<std::uint8_t*>(tile + filters * pitch);
  }
};

// What a block may use and still leave room on its SM for a second, whose arithmetic then covers
// its loads. Smaller chips give up the second block rather than shrink the tiles.
inline int shared_budget(const Device& device) {
  return static_cast<int>(lesser<std::size_t>(device.shared_bytes, 112 << 10));
}

// The first plan that `fits` as bands get lower, if any does.
template <class MakePlan, class Fits>
auto plan_with_tallest_bands(const Correlation& problem, int most_patches, MakePlan make_plan,
                             Fits fits) {
  constexpr int kMaxCanvasArea = 1 << 14;  // Times any number of channels, it fits an int.
  std::optional<decltype(make_plan(Bands(problem, 1)))> plan;
  if (!Bands::can_cut(problem)) return plan;
  const Extent patches = problem.sink.patches();
  for (int rows = lesser(patches.rows, most_patches / patches.columns); rows > 0;) {
    const Bands bands(problem, rows);
    rows = bands.patches.rows - 1;
    if (std::int64_t{bands.canvas.rows} * bands.canvas.columns > kMaxCanvasArea) continue;
    plan = make_plan(bands);
    if (fits(*plan)) return plan;
  }
  plan.reset();
  return plan;
}

}  // namespace flashcnn::cuda
