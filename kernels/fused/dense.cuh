// A dense stage. Called by all compute warps, between two barriers.
// Mapping:  the weights are the B operand, in 16x16 tiles, from shared memory or streamed from L2.
//           The rows of A repeat the pass's images, so that every lane has a result to store.
// Gain:     the weight gradient is an outer product of two vectors, which are far smaller than it.
//           The block stores those, and the warp that updates a tile multiplies them.
#pragma once

#include "kernels/fused/epilogue.cuh"

namespace flashcnn::cuda::fused {

// One warp's tiles of y = W x, or of dx = W^T dy if `kBackward`.
template <class Net, int kStage, bool kBackward>
class DenseTile {
  static constexpr PackedWeights kWeights = kLayout<Net>.stages[kStage].weights;

 public:
  static constexpr int kVectorCount =
      kBackward ? kWeights.groups * kWeights.taps : count_groups(kWeights.filters);
  static constexpr int kStepCount = (kBackward ? kWeights.filter_groups : kWeights.columns) / 2;
  static constexpr int kTileCount = ceil_div(kVectorCount, 2);
  static constexpr int kTilesPerTask =
      std::min(ceil_div(kTileCount, kDenseTaskCount), kStepCount > 1 ? 2 : 4);
  static constexpr int kTaskCount = ceil_div(kTileCount, kTilesPerTask);
  // Split-K, where few outputs would leave most warps idle. It costs a barrier.
  static constexpr int kSliceCount =
      kBackward || kStepCount < 16 ? 1 : std::max(kDenseTaskCount / kTaskCount, 1);
  static constexpr int kSliceStepCount = ceil_div(kStepCount, kSliceCount);

  __device__ DenseTile(const Pass<Net>& pass, int task)
      : pass_(pass),
        first_tile_(task * kTilesPerTask),
        image_bits_(32 - __clz(pass.image_count - 1)) {}

  __device__ __forceinline__ void accumulate(int slice) {
    constexpr int kFirstPacked = kLayout<Net>.stages[kStage].first_packed;
    const int weights_start = pass_.block.arguments.shared_memory.weight_starts[kStage];
    const int lane = lane_index();
    if (weights_start >= 0) {
      const int row = weights_start + lane % 8 * kVectorBytes +
                      get_matrix_index(lane / 16, lane / 8 % 2) * kMatrixBytes;
      multiply<8 / kTilesPerTask>(
          slice,
          [&](int first, int offset) {
            return load_fragment<kBackward>(row + first * kMatrixBytes + offset * kMatrixBytes);
          },
          [](Bf16x2 quadrant) { return quadrant; });
      return;
    }
    const auto* pairs = reinterpret_cast<const Bf16x2*>(
        pass_.block.get_packed(pass_.block.arguments.weights_bf16) + kFirstPacked + 2 * lane);
    multiply<kTilesPerTask == 4 ? 2 : 12 / kTilesPerTask>(
        slice,
        [&](int first, int offset) {
          const Bf16x2* start = pairs + first * kWarpSize;
          Fragment tile;
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            tile.quadrants[i] =
                __ldcg(start + (offset + get_matrix_index(i / 2, i % 2)) * kWarpSize);
          }
          return tile;
        },
        [](Bf16x2 quadrant) { return kBackward ? transpose_matrix(quadrant) : quadrant; });
  }

  // Calls `visit(image, vector, sums)` once for each pair of results. A lane's pair is elements
  // 2 * (lane % 4) and the next of a vector.
  template <class Visit>
  __device__ __forceinline__ void for_each_pair(Visit visit) const {
    const int row = lane_index() / 4;
    const int image = get_image(row);
    if (image >= pass_.image_count) return;
    const int end = min(2 * kTilesPerTask, kVectorCount - 2 * first_tile_);
#pragma unroll 1
    for (int vector = row >> image_bits_; vector < end; vector += 8 >> image_bits_) {
      Channels<2> selected = get_sums(0);
#pragma unroll
      for (int i = 1; i < 2 * kTilesPerTask; ++i) {
        if (vector == i) selected = get_sums(i);
      }
      visit(image, 2 * first_tile_ + vector, selected);
    }
  }

 private:
  __device__ static constexpr int get_matrix_index(int output_vector, int input_vector) {
    return kBackward ? input_vector * kWeights.columns + output_vector
                     : output_vector * kWeights.columns + input_vector;
  }
  __device__ Channels<2> get_sums(int vector) const {
    const float4& even = sums_[0][vector];
    const float4& odd = sums_[1][vector];
    return kSliceStepCount > 1 ? Channels<2>{even.x + odd.z, even.y + odd.w}
                               : Channels<2>{even.x, even.y};
  }
  __device__ int get_image(int row) const { return row & ((1 << image_bits_) - 1); }

  // `load(first, offset)` returns the tile at matrix `first + offset`, where `offset` is a
  // constant. The loads of up to `kMaxBatch` steps, an even number, are in flight together.
  template <int kMaxBatch, class Load, class Convert>
  __device__ __forceinline__ void multiply(int slice, Load load, Convert convert) {
    static constexpr StageLayout s = kLayout<Net>.stages[kStage];
    constexpr int kBatch =
        round_up(ceil_div(kSliceStepCount, ceil_div(kSliceStepCount, kMaxBatch)), 2);
    // A short last slice starts early, and multiplies the steps that are not its own by zero.
    constexpr int kMaxOverlap = kSliceCount * kSliceStepCount - kStepCount;
    const int first_step = min(slice * kSliceStepCount, kStepCount - kSliceStepCount);
    const int overlap = slice * kSliceStepCount - first_step;
    const int lane = lane_index();
    const int vectors = pass_.get_arena_start(min(get_image(lane), pass_.image_count - 1)) +
                        (kBackward ? s.gradient.start : s.input.start) +
                        (2 * first_step + lane / 16) * kVectorBytes;

    const auto multiply_steps = [&](int done, auto count) {
      constexpr int kCount = decltype(count)::value;
      Fragment inputs[ceil_div(kCount, 2)];
      Fragment weights[kCount][kTilesPerTask];
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
#pragma unroll
        for (int i = 0; i < kTilesPerTask; ++i) {
          const int tile =
              kTileCount % kTilesPerTask == 0 ? first_tile_ : min(first_tile_, kTileCount - 1 - i);
          weights[k][i] = load(get_matrix_index(2 * tile, 2 * (first_step + done)),
                               get_matrix_index(2 * i, 2 * k));
        }
        if (k % 2 != 0) continue;
        const int lane_step = k + (k + 1 < kCount ? lane / 8 % 2 : 0);
        inputs[k / 2] = load_fragment<false>(vectors + 2 * (done + lane_step) * kVectorBytes);
      }
#pragma unroll
      for (int k = 0; k < kCount; ++k) {
        Fragment& a = inputs[k / 2];
        if (k < kMaxOverlap && done + k < overlap) a.quadrants[k % 2] = a.quadrants[k % 2 + 2] = 0;
#pragma unroll
        for (int i = 0; i < 2 * kTilesPerTask; ++i) {
          const Bf16x2* b = weights[k][i / 2].quadrants + i % 2 * 2;
          mma(sums_[k % 2][i], a, {convert(b[0]), convert(b[1])});
        }
      }
    };
    constexpr int kRemainder = kSliceStepCount % kBatch;
#pragma unroll kSliceStepCount / kBatch <= 3 ? 3 : 1
    for (int done = 0; done < kSliceStepCount - kRemainder; done += kBatch)
      multiply_steps(done, Index<kBatch>{});
    if constexpr (kRemainder != 0)
      multiply_steps(kSliceStepCount - kRemainder, Index<kRemainder>{});
  }

  const Pass<Net>& pass_;
  int first_tile_;
  int image_bits_;  // Row r of A is image r % 2^image_bits_.
  // A's upper rows hold an even step and its lower rows the next, so each step has accumulators in
  // which its own rows are valid. That also halves the chain of dependent instructions.
  float4 sums_[2][2 * kTilesPerTask] = {};
};

// These two take a lane's pair of results, as `DenseTile::for_each_pair` gives them.
template <int kStage, class Net>
__device__ __forceinline__ void store_dense_output(const Pass<Net>& pass, int image, int vector,
                                                   Channels<2> sums) {
  store_output<kStage>(pass, image, {get_lane_channel(vector), {0}, {0}}, sums);
}

template <int kStage, class Net>
__device__ __forceinline__ void store_dense_input_gradient(const Pass<Net>& pass, int image,
                                                           int vector, Channels<2> sums) {
  constexpr Extent kExtent = kLayout<Net>.stages[kStage].used_input;
  const auto [group, row, column] = Point::locate(vector, kExtent);
  store_output_gradient<kStage - 1>(pass, image, {get_lane_channel(group), {row}, {column}}, sums);
}

template <int kStage, class Net>
__device__ __forceinline__ void run_dense_forward(const Pass<Net>& pass) {
  using Tile = DenseTile<Net, kStage, false>;
  constexpr unsigned kTaskCount = Tile::kTaskCount;
  constexpr unsigned kPairCount = Tile::kVectorCount * 4;
  const auto get_slice_pair = [&](int image, int slice, int pair) -> float2& {
    return shared_memory<float2>(pass.block.arguments.shared_memory.workspace_start +
                                 image * kDenseSliceBytesPerImage)[slice * kPairCount + pair];
  };
  pass.make_scheduler().for_each_task(kTaskCount * Tile::kSliceCount, [&](unsigned task) {
    const int slice = Tile::kSliceCount > 1 ? task / kTaskCount : 0;
    Tile tile(pass, task - slice * kTaskCount);
    tile.accumulate(slice);
    tile.for_each_pair([&](int image, int vector, Channels<2> sums) {
      if constexpr (Tile::kSliceCount == 1) {
        store_dense_output<kStage>(pass, image, vector, sums);
      } else {
        get_slice_pair(image, slice, 4 * vector + lane_index() % 4) = {sums.values[0],
                                                                       sums.values[1]};
      }
    });
  });
  if constexpr (Tile::kSliceCount > 1) {
    static_assert(kMaxImageCount * kPairCount <= (kWarpCount - kExchangeWarpCount) * kWarpSize);
    pass.warps.synchronize();
    const unsigned index = thread_index();
    if (index >= pass.image_count * kPairCount) return;
    float2 sums{};
#pragma unroll
    for (int slice = 0; slice < Tile::kSliceCount; ++slice) {
      const float2 pair = get_slice_pair(index / kPairCount, slice, index % kPairCount);
      sums = {sums.x + pair.x, sums.y + pair.y};
    }
    store_dense_output<kStage>(pass, index / kPairCount, index % kPairCount / 4, {sums.x, sums.y});
  }
}

// Stores the input, the output gradient or both: the operands of the weight gradient.
template <int kStage, bool kInput, bool kGradient, class Net>
__device__ __forceinline__ void store_dense_operands(const Pass<Net>& pass) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr unsigned kFirst = kInput ? 0 : s.weights.columns;
  constexpr unsigned kCount =
      s.weights.columns + (kGradient ? s.weights.filter_groups : 0) - kFirst;
  static_assert(s.gradient.start == s.input.start + s.weights.columns * kVectorBytes);
  const int thread_count = pass.warps.thread_count();
#pragma unroll 1
  for (unsigned i = thread_count - 1 - thread_index(); i < pass.image_count * kCount;
       i += thread_count) {
    const int image = i / kCount;
    const unsigned vector = kFirst + i % kCount;
    auto* tile =
        reinterpret_cast<uint4*>(pass.block.get_dense_operands(s.first_operand + vector / 2));
    tile[2 * (pass.first_index + image) + vector % 2] =
        shared_memory<uint4>(pass.get_arena_start(image) + s.input.start)[vector];
  }
}

template <int kStage, class Net>
__device__ __forceinline__ void run_dense_backward(const Pass<Net>& pass) {
  store_dense_operands<kStage, true, true>(pass);
  if constexpr (kLayout<Net>.stages[kStage].has_input_gradient) {
    using Tile = DenseTile<Net, kStage, true>;
    pass.make_scheduler().for_each_task(Tile::kTaskCount, [&](int task) {
      Tile tile(pass, task);
      tile.accumulate(0);
      tile.for_each_pair([&](int image, int vector, Channels<2> sums) {
        store_dense_input_gradient<kStage>(pass, image, vector, sums);
      });
    });
  }
}

}  // namespace flashcnn::cuda::fused
