// A pass: the images that a block takes through the network together, one per arena.
#pragma once

#include "kernels/fused/block.cuh"

namespace flashcnn::cuda::fused {

// A pixel, or a patch, of one image of a pass.
struct Point {
  int image, row, column;

  // Point `index` in the order [image][row][column].
  __device__ static Point locate(unsigned index, Extent grid) {
    const unsigned area = grid.area();
    const unsigned columns = grid.columns;
    return {static_cast<int>(index / area), static_cast<int>(index % area / columns),
            static_cast<int>(index % area % columns)};
  }
};

// The first of the two channels of group `group` that an `mma` leaves with this lane.
__device__ __forceinline__ SplitIndex<3> get_lane_channel(int group) {
  return {lane_index() % 4 * 2, group};
}

template <class Net>
struct Pass {
  const Block<Net>& block;
  int step;
  int first_index;  // In the batch, of image 0.
  int parity;       // Selects one of an arena's two descriptors.
  int image_count =
      min(block.arguments.shared_memory.image_count, block.get_end_index(step) - first_index);
  WarpSet warps = block.get_compute_warps();

  // Of the block's shard, which several launches may share.
  __device__ bool is_first() const {
    return first_index == block.rank * block.arguments.shard_size;
  }
  __device__ bool is_last() const {
    return first_index + image_count ==
           min((block.rank + 1) * block.arguments.shard_size, block.get_batch_size(step));
  }

  // Its `image_count` is not positive if the block has no more samples.
  __device__ Pass get_next() const {
    const bool ends_step = first_index + image_count == block.get_end_index(step);
    Pass next{block, step + ends_step,
              ends_step ? block.get_first_index() : first_index + image_count, parity ^ 1};
    if (next.step == block.arguments.step_count) next.image_count = 0;
    return next;
  }

  __device__ static int get_arena_start(int image) {
    constexpr int kFirst = kLayout<Net>.get_arena_start(0);
    constexpr int kBytes = kLayout<Net>.arena_bytes;
    return kFirst + image * kBytes;
  }
  __device__ SampleDescriptor& get_descriptor(int image) const {
    constexpr int kBytes = kLayout<Net>.descriptor_bytes;
    return *shared_memory<SampleDescriptor>(get_arena_start(image) + parity * kBytes);
  }
  __device__ DropoutMask& get_dropout_mask(int image, int dropout_index) const {
    return reinterpret_cast<DropoutMask*>(&get_descriptor(image) + 1)[dropout_index];
  }
  __device__ static float* get_logits(int image) {
    constexpr int kStart = kLayout<Net>.logits_start;
    return shared_memory(get_arena_start(image) + kStart);
  }
  __device__ static int& get_label(int image) {
    constexpr int kStart = kLayout<Net>.label_start;
    return *shared_memory<int>(get_arena_start(image) + kStart);
  }

  __device__ TaskScheduler make_scheduler() const { return {block.warp, warps.warp_count}; }

  // The compute threads call `visit(image, channel, y, x)` for every element. A thread takes
  // `kWidth` consecutive channels, which share their index arithmetic.
  template <int kChannels, Extent kExtent, class Visit>
  __device__ __forceinline__ void for_each_element(Visit visit) const {
    constexpr int kWidth = kChannels * kExtent.area() >= 4 * kThreadCount ? 4 : 2;
    constexpr unsigned kThreadsPerVector = ceil_div(std::min(kChannels, +kVectorWidth), kWidth);
    constexpr unsigned kGroups = count_groups(kChannels);
    constexpr unsigned kThreadsPerImage = kGroups * kExtent.area() * kThreadsPerVector;
#pragma unroll 1
    for (unsigned i = thread_index(); i < image_count * kThreadsPerImage;
         i += warps.thread_count()) {
      const auto [plane, y, x] = Point::locate(i / kThreadsPerVector, kExtent);
      const SplitIndex<3> first{static_cast<int>(i % kThreadsPerVector * kWidth),
                                static_cast<int>(plane % kGroups)};
#pragma unroll
      for (int offset = 0; offset < kWidth; ++offset) {
        if (kChannels % kVectorWidth != 0 && first.value() + offset >= kChannels) break;
        visit(plane / kGroups, first + offset, y, x);
      }
    }
  }
};

}  // namespace flashcnn::cuda::fused
