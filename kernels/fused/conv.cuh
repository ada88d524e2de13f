// A convolution's forward pass and input gradient. Called by all compute warps, between barriers.
#pragma once

#include "kernels/fused/correlation.cuh"
#include "kernels/fused/epilogue.cuh"

namespace flashcnn::cuda::fused {

__device__ __forceinline__ int count_tiles(unsigned patch_count) {
  return (patch_count + kTileSize - 1) / kTileSize;
}

// The address of the top left input pixel of an output patch.
template <class Net, int kStage>
__device__ __forceinline__ int get_window_address(Point patch) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  return Pass<Net>::get_arena_start(patch.image) +
         s.input.get_point_offset(patch.row * s.stride.rows, patch.column * s.stride.columns);
}

template <class Net, int kStage>
class ForwardInput {
 public:
  __device__ explicit ForwardInput(Point patch)
      : address_(get_window_address<Net, kStage>(patch) +
                 lane_index() / kTileSize * get_view().group_stride()) {}

  __device__ static constexpr TensorView get_view() {
    constexpr TensorView kView = kLayout<Net>.stages[kStage].input;
    return kView;
  }
  __device__ static bool has_row(int /*row*/) { return true; }

  template <int kGroupCount>
  __device__ __forceinline__ auto load(int group, int row, int column) const {
    constexpr TensorView kView = get_view();
    return PatchFragments<kGroupCount, false, false>(
        address_ + group * kView.group_stride() + row * kView.row_stride + column * kVectorBytes,
        0);
  }

 private:
  int address_;
};

// The output gradient, as the input of the correlation that gives the input gradient.
template <class Net, int kStage>
class BackwardInput {
 public:
  __device__ explicit BackwardInput(Point patch)
      : column_address_(Pass<Net>::get_arena_start(patch.image) + patch.column * kVectorBytes),
        row_(patch.row) {}

  __device__ static constexpr TensorView get_view() {
    constexpr TensorView kView = kLayout<Net>.stages[kStage].gradient;
    return kView;
  }
  // A gradient that stays pooled is large, so few of its tiles could skip a row.
  __device__ bool has_row(int row) const {
    return !get_view().is_patched || __any_sync(kAllLanes, in_range(row_ + row, kRows));
  }

  template <int kGroupCount>
  __device__ __forceinline__ auto load(int group, int row, int column) const {
    const int stored_row = min(static_cast<unsigned>(row_ + row), static_cast<unsigned>(kRows));
    return load_gradient_patches<Net, kStage, kGroupCount, false>(
        column_address_ + stored_row * get_view().row_stride + column * kVectorBytes, group);
  }

 private:
  static constexpr int kRows = kLayout<Net>.stages[kStage].patches().rows;
  int column_address_, row_;
};

// Calls `visit(dy, dx, n, sums)` for the pixels of a lane's patch that are within `extent`, in each
// output group n.
template <class Tile, class Visit>
__device__ __forceinline__ void for_each_pixel(const Tile& tile, int half, Point patch,
                                               Extent extent, Visit visit) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (i / 2 == 1 && extent.rows % 2 != 0 && patch.row == extent.rows / 2) continue;
    if (i % 2 == 1 && extent.columns % 2 != 0 && patch.column == extent.columns / 2) continue;
#pragma unroll
    for (int n = 0; n < Tile::kGroupCount; ++n) {
      if (tile.has_group(n)) visit(i / 2, i % 2, n, tile.get_sums(half, i, n));
    }
  }
}

// Calls `store(row, column, n, maxima)` for each output group n of a patch, and stores the argmax.
template <class Net, int kStage, class Tile, class Store>
__device__ __forceinline__ void pool_patch(const Tile& tile, int half, Point patch, Store store) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  PatchPooler pooler;
#pragma unroll
  for (int n = 0; n < Tile::kGroupCount; ++n) {
    const auto get = [&](int pixel) { return tile.get_sums(half, pixel, n); };
    const float2 maxima{pooler.pool(n, get(0).x, get(1).x, get(2).x, get(3).x),
                        pooler.pool(n + 2, get(0).y, get(1).y, get(2).y, get(3).y)};
    if (tile.has_group(n)) store({patch.row}, {patch.column}, n, maxima);
  }
  const Element first{tile.first_channel, {patch.row}, {patch.column}};
  *shared_memory<std::uint32_t>(Pass<Net>::get_arena_start(patch.image) +
                                get_argmax_offset(s.argmax, first)) = pooler.get_argmax();
}

template <int kStage, class Net>
__device__ __forceinline__ void run_conv_forward(const Pass<Net>& pass) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr CorrelationShape kShape{.window = s.window,
                                    .stride = s.stride,
                                    .origin = {0, 0},
                                    .input_groups = s.weights.groups,
                                    .output_groups = s.weights.filter_groups,
                                    .first_matrix = 0,
                                    .input_group_stride = s.weights.taps,
                                    .output_group_stride = s.weights.columns,
                                    .tap_stride = {s.window.columns, 1},
                                    .transposes_weights = false};
  constexpr int kWeightsStart = 2 * s.first_partial;
  constexpr Extent kPatches = s.patches();
  const int patch_count = pass.image_count * kPatches.area();
  const int task_count = count_tiles(patch_count) * kShape.tasks_per_tile();
  pass.make_scheduler().for_each_task(task_count, [&](unsigned task) {
    CorrelationTile<kShape> tile(task);
    const int lane_patch = min(tile.first_patch + lane_index() % kTileSize, patch_count - 1);
    tile.accumulate(ForwardInput<Net, kStage>(Point::locate(lane_patch, kPatches)), kWeightsStart);
    float2 biases[2] = {};
#pragma unroll
    for (int n = 0; n < tile.kGroupCount; ++n) {
      if (!s.stage.head.bias || !tile.has_group(n)) continue;
      const int bias =
          kWeightsStart + tile.first_channel.rest * kVectorBytes +
          s.weights.get_matrix_index(tile.first_group + n, s.weights.bias_column()) * kMatrixBytes;
      biases[n] = {load_bf16(bias), load_bf16(bias + kVectorBytes)};
    }
    tile.for_each_patch(patch_count, [&](int half, int index) {
      const Point patch = Point::locate(index, kPatches);
      // Adding the bias commutes with pooling.
      const auto store = [&](SplitIndex<1> row, SplitIndex<1> column, int n, float2 sums) {
        store_output<kStage>(pass, patch.image, {tile.get_channel(n), row, column},
                             Channels<2>{sums.x + biases[n].x, sums.y + biases[n].y});
      };
      if constexpr (s.stage.pooled) {
        pool_patch<Net, kStage>(tile, half, patch, store);
      } else {
        for_each_pixel(tile, half, patch, s.used_output, [&](int dy, int dx, int n, float2 sums) {
          store({dy, patch.row}, {dx, patch.column}, n, sums);
        });
      }
    });
  });
}

// The input pixels that the taps (kFirstTap + i * stride) reach: all of them, if the stride is 1.
template <int kStage, Extent kFirstTap, class Net>
__device__ __forceinline__ void run_polyphase_component(const Pass<Net>& pass,
                                                        TaskScheduler& scheduler) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  static constexpr PolyphaseAxis y = s.get_polyphase_axis(&Extent::rows, kFirstTap.rows);
  static constexpr PolyphaseAxis x = s.get_polyphase_axis(&Extent::columns, kFirstTap.columns);
  constexpr CorrelationShape kShape{
      .window = {y.taps, x.taps},
      .stride = {1, 1},
      .origin = {y.origin, x.origin},
      .input_groups = s.weights.filter_groups,
      .output_groups = s.weights.groups,
      .first_matrix = y.last_tap * s.window.columns + x.last_tap,
      .input_group_stride = s.weights.columns,
      .output_group_stride = s.weights.taps,
      .tap_stride = {-s.stride.rows * s.window.columns, -s.stride.columns},
      .transposes_weights = true};
  if constexpr (y.pixels > 0 && x.pixels > 0) {
    constexpr Extent kPatches = count_patches({y.pixels, x.pixels});
    const int patch_count = pass.image_count * kPatches.area();
    const int task_count = count_tiles(patch_count) * kShape.tasks_per_tile();
    scheduler.for_each_task(task_count, [&](unsigned task) {
      CorrelationTile<kShape> tile(task);
      const int lane_patch = min(tile.first_patch + lane_index() % kTileSize, patch_count - 1);
      tile.accumulate(BackwardInput<Net, kStage>(Point::locate(lane_patch, kPatches)),
                      2 * s.first_partial);
      tile.for_each_patch(patch_count, [&](int half, int index) {
        const Point patch = Point::locate(index, kPatches);
        for_each_pixel(
            tile, half, patch, {y.pixels, x.pixels}, [&](int dy, int dx, int n, float2 sums) {
              const Element element{
                  tile.get_channel(n),
                  {y.first_pixel + s.stride.rows * dy, s.stride.rows * patch.row},
                  {x.first_pixel + s.stride.columns * dx, s.stride.columns * patch.column}};
              store_output_gradient<kStage - 1>(pass, patch.image, element,
                                                Channels<2>{sums.x, sums.y});
            });
      });
    });
  }
}

// An input pixel that no tap reaches is never written, so its gradient stays zero.
template <int kStage, class Net>
__device__ __forceinline__ void run_conv_input_gradient(const Pass<Net>& pass,
                                                        TaskScheduler& scheduler) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr int kColumns = std::min(s.stride.columns, s.window.columns);
  for_each_index<0, std::min(s.stride.rows, s.window.rows) * kColumns>([&](auto index) {
    constexpr int kIndex = decltype(index)::value;
    run_polyphase_component<kStage, Extent{kIndex / kColumns, kIndex % kColumns}>(pass, scheduler);
  });
}

}  // namespace flashcnn::cuda::fused
