// A convolution's weight gradient, for one block's images:
//   dW[f, c, tap] = sum over p of dY[f, p] * X[c, stride * p + tap].
// Mapping:  M is 16 filters, N is one channel group, and K is one pixel of 16 patches. A warp has
//           an accumulator tile for each of several taps, which share their input fragments.
// Numerics: a block sums its shard in fp32, and rounds the result to bf16 for the exchange.
#pragma once

#include "kernels/fused/conv.cuh"

namespace flashcnn::cuda::fused {

// Adds a pass's gradient to the block's. Only the last pass of a shard leaves the block.
template <class Net>
class GradientWriter {
 public:
  __device__ explicit GradientWriter(const Pass<Net>& pass)
      : accumulated_(pass.block.get_accumulated_gradients()),
        partial_(pass.block.get_partial_gradients(pass.block.rank)),
        is_first_(pass.is_first()),
        is_last_(pass.is_last()) {}

  // `for_each_pair(visit)` calls `visit(first_matrix, offset, x, y)` for the thread's pair of
  // weights in 8x8 matrices `first_matrix + offset`, where `offset` is a constant. Every pass must
  // give a pair to the same thread.
  template <class ForEachPair>
  __device__ __forceinline__ void write(ForEachPair for_each_pair) const {
    const unsigned lane = lane_index();
    const auto get_accumulated = [&](int first_matrix, int offset) {
      return reinterpret_cast<float2*>(accumulated_) +
             (first_matrix * kWarpSize + static_cast<int>(lane)) + offset * kWarpSize;
    };
    if (is_last_) {
      if (!is_first_) {
        for_each_pair([&](int first_matrix, int offset, float& x, float& y) {
          const float2 earlier = __ldcg(get_accumulated(first_matrix, offset));
          x += earlier.x;
          y += earlier.y;
        });
      }
      constexpr int kTaskLanes = kConvUpdateSize / 2;
      constexpr int kMatrixStride = kWarpSize * kSourcesPerLoad;
      const int lane_pair = lane % kTaskLanes + lane / kTaskLanes * kTaskLanes * kSourcesPerLoad;
      for_each_pair([&](int first_matrix, int offset, float x, float y) {
        (reinterpret_cast<Bf16x2*>(partial_) +
         (first_matrix * kMatrixStride + lane_pair))[offset * kMatrixStride] = pack(x, y);
      });
    } else if (is_first_) {
      for_each_pair([&](int first_matrix, int offset, float x, float y) {
        __stcg(get_accumulated(first_matrix, offset), {x, y});
      });
    } else {
      // A reduction does not wait for a load. One thread's are in order, so it is deterministic.
      for_each_pair([&](int first_matrix, int offset, float x, float y) {
        add_to_global(get_accumulated(first_matrix, offset), {x, y});
      });
    }
  }

 private:
  float* accumulated_;
  std::uint16_t* partial_;
  bool is_first_, is_last_;
};

template <class Net, int kStage>
class WeightGradientTile {
 public:
  // Task `index` in the order [tile of taps][channel group][pair of filter groups].
  __device__ explicit WeightGradientTile(unsigned index)
      : filter_group_(index % kFilterTiles * 2), group_(index / kFilterTiles % kWeights.groups) {
    constexpr unsigned kTapTiles = kWindow.area() / kTaps.area();
    constexpr unsigned kTapTileColumns = kWindow.columns / kTaps.columns;
    const unsigned tap_tile = index / kFilterTiles / kWeights.groups % kTapTiles;
    first_tap_ = {static_cast<int>(tap_tile / kTapTileColumns * kTaps.rows),
                  static_cast<int>(tap_tile % kTapTileColumns * kTaps.columns)};
  }

  // Adds patches `first_patch` to `first_patch + 15`, or those of them below `patch_count`.
  __device__ __forceinline__ void accumulate(int first_patch, int patch_count) {
    static constexpr StageLayout s = kLayout<Net>.stages[kStage];
    const int index = first_patch + lane_index() % kTileSize;
    const Point patch = Point::locate(min(index, patch_count - 1), s.patches());
    const int gradient_row = index < patch_count ? patch.row : s.patches().rows;
    const auto gradient = load_gradient_patches<Net, kStage, 2, true>(
        Pass<Net>::get_arena_start(patch.image) + gradient_row * s.gradient.row_stride +
            patch.column * kVectorBytes,
        filter_group_);
    Fragment pixels[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      pixels[i] = transpose_quadrants(gradient.get_pixel(s.gradient, i / 2, i % 2));

    const int window = get_window_address<Net, kStage>(patch) + group_ * s.input.group_stride();
#pragma unroll
    for (int i = 0; i < count_window_offsets(kTaps.rows, s.stride.rows); ++i) {
      const int u = get_window_offset(i, kTaps.rows, s.stride.rows);
      const int y = first_tap_.rows + u;
#pragma unroll
      for (int j = 0; j < count_window_offsets(kTaps.columns, s.stride.columns); ++j) {
        const int v = get_window_offset(j, kTaps.columns, s.stride.columns);
        const int x = first_tap_.columns + v;
        const Fragment inputs = load_fragment<true, 2>(window + (y >> 1) * s.input.row_stride +
                                                       (x >> 1) * kVectorBytes +
                                                       s.input.get_pixel_offset(y & 1, x & 1));
#pragma unroll
        for (int pixel = 0; pixel < 4; ++pixel) {
          const int ty = u - pixel / 2 * s.stride.rows;
          const int tx = v - pixel % 2 * s.stride.columns;
          if (!in_range(ty, kTaps.rows) || !in_range(tx, kTaps.columns)) continue;
          mma(sums_[ty][tx], pixels[pixel], {inputs.quadrants[0], inputs.quadrants[1]});
        }
      }
    }

    if (!has_bias()) return;
    const Bf16x2 ones = lane_index() < 4 ? kBf16x2Ones : 0;  // In column 0.
    if constexpr (!s.gradient.is_patched) {
      mma(bias_sums_, transpose_quadrants(gradient.pooled()), {ones, ones});
    } else {
#pragma unroll
      for (const Fragment& pixel : pixels) mma(bias_sums_, pixel, {ones, ones});
    }
  }

  // As `GradientWriter::write` needs it, with matrices counted from the layer's first.
  template <class Visit>
  __device__ __forceinline__ void for_each_pair(Visit visit) {
    const int first_matrix = filter_group_ * kWeights.columns + group_ * kWeights.taps +
                             first_tap_.rows * kWindow.columns + first_tap_.columns;
    const auto visit_column = [&](int offset, float4& sums) {
      visit(first_matrix, offset, sums.x, sums.y);
      if (kWeights.filter_groups % 2 == 0 || filter_group_ + 1 < kWeights.filter_groups) {
        visit(first_matrix, offset + kWeights.columns, sums.z, sums.w);
      }
    };
#pragma unroll
    for (int tap = 0; tap < kTaps.rows * kTaps.columns; ++tap) {
      const int ty = tap / kTaps.columns;
      const int tx = tap % kTaps.columns;
      visit_column(ty * kWindow.columns + tx, sums_[ty][tx]);
    }
    if (has_bias()) visit_column(kWeights.groups * kWeights.taps, bias_sums_);
  }

 private:
  static constexpr PackedWeights kWeights = kLayout<Net>.stages[kStage].weights;
  static constexpr Extent kWindow = kLayout<Net>.stages[kStage].window;
  static constexpr Extent kTaps = kLayout<Net>.stages[kStage].tap_tile;
  static constexpr unsigned kFilterTiles = ceil_div(kWeights.filter_groups, 2);

  // After a transposing load, this makes the channel groups the rows of the whole fragment.
  __device__ static Fragment transpose_quadrants(const Fragment& fragment) {
    const auto& q = fragment.quadrants;
    return {{q[0], q[2], q[1], q[3]}};
  }

  __device__ bool has_bias() const {
    constexpr bool kHasBias = kLayout<Net>.stages[kStage].stage.head.bias;
    return kHasBias && (group_ | first_tap_.rows | first_tap_.columns) == 0;
  }

  int filter_group_, group_;
  Extent first_tap_;
  float4 sums_[kTaps.rows][kTaps.columns] = {};
  float4 bias_sums_{};
};

// Called by all compute warps, after a barrier.
template <int kStage, class Net>
__device__ __forceinline__ void run_conv_weight_gradient(const Pass<Net>& pass,
                                                         TaskScheduler& scheduler) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr unsigned kTaskCount = s.weight_gradient_task_count();
  constexpr int kFirstMatrix = s.first_partial / kMatrixSize;
  constexpr int kMatrixCount = s.weights.size() / kMatrixSize;
  const SharedMemoryPlan& plan = pass.block.arguments.shared_memory;
  const int patch_count = pass.image_count * s.patches().area();
  const int slice_count =
      s.splits_pixels ? min(pass.warps.warp_count / kTaskCount, plan.slice_count) : 1;
  const auto get_slice_pair = [&](int slice, int matrix) -> float2& {
    return shared_memory<float2>(
        plan.workspace_start)[(slice * kMatrixCount + matrix) * kWarpSize + lane_index()];
  };

  scheduler.for_each_task(kTaskCount * slice_count, [&](unsigned task) {
    const int slice = s.splits_pixels ? task / kTaskCount : 0;
    WeightGradientTile<Net, kStage> tile(task);
#pragma unroll 1
    for (int first = slice * kTileSize; first < patch_count; first += slice_count * kTileSize) {
      tile.accumulate(first, patch_count);
    }
    if (slice_count > 1) {
      tile.for_each_pair([&](int first_matrix, int offset, float x, float y) {
        (&get_slice_pair(slice, first_matrix))[offset * kWarpSize] = {x, y};
      });
    } else {
      GradientWriter<Net>(pass).write([&](auto visit) {
        tile.for_each_pair([&](int first_matrix, int offset, float& x, float& y) {
          visit(first_matrix, kFirstMatrix + offset, x, y);
        });
      });
    }
  });

  if (slice_count > 1) {
    pass.warps.synchronize();
    pass.make_scheduler().for_each_task(kMatrixCount, [&](int matrix) {
      float2 sums{};
#pragma unroll 4
      for (int slice = 0; slice < slice_count; ++slice) {
        const float2 pair = get_slice_pair(slice, matrix);
        sums = {sums.x + pair.x, sums.y + pair.y};
      }
      GradientWriter<Net>(pass).write(
          [&](auto visit) { visit(matrix, kFirstMatrix, sums.x, sums.y); });
    });
  }
}

}  // namespace flashcnn::cuda::fused
