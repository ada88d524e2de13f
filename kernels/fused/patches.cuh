// The convolutions' matrix operands: 16 patches by one or two channel groups.
//
// A lane's accumulators hold all four pixels of its patches, so pooling needs no shuffle.
#pragma once

#include "kernels/fused/pass.cuh"
#include "kernels/fused/pooling.cuh"

namespace flashcnn::cuda::fused {

// Along one axis, a patch has two windows of `size` taps, `stride` apart. These enumerate the input
// offsets that they cover.
constexpr int count_window_offsets(int size, int stride) { return size + std::min(size, stride); }
constexpr int get_window_offset(int index, int size, int stride) {
  return index < size ? index : index + std::max(stride - size, 0);
}

// The fragments of 16 patches of a tensor, by pixel. Lane l gives the address of patch l % 16.
// Quadrant i of a fragment is patches 8 * (i % 2) and up of channel group i / 2.
template <int kGroupCount, bool kTransposed, bool kPooled>
class PatchFragments {
 public:
  PatchFragments() = default;

  // `argmax_address` is that of the vector that holds the codes of the first group and the next.
  __device__ __forceinline__ PatchFragments(int address, int argmax_address) : address_(address) {
    if constexpr (kPooled) {
      pooled_ = load_fragment<kTransposed, 2 * kGroupCount>(address);
      const Fragment argmax = load_fragment<kTransposed, 2>(argmax_address);
#pragma unroll
      for (int i = 0; i < 2 * kGroupCount; ++i) unpoolers_[i] = {argmax.quadrants[i % 2], i / 2};
    }
  }

  __device__ __forceinline__ Fragment get_pixel(const TensorView& view, int dy, int dx) const {
    if constexpr (!kPooled) {
      return load_fragment<kTransposed, 2 * kGroupCount>(address_ + view.get_pixel_offset(dy, dx));
    }
    Fragment fragment{};
#pragma unroll
    for (int i = 0; i < 2 * kGroupCount; ++i) {
      fragment.quadrants[i] = unpoolers_[i].unpool(pooled_.quadrants[i], dy, dx);
    }
    return fragment;
  }

  // The sum of the four pixels. Only if `kPooled`.
  __device__ const Fragment& pooled() const { return pooled_; }

 private:
  int address_;
  Fragment pooled_;
  Unpooler unpoolers_[2 * kGroupCount];
};

// Loads channel groups `group` and up of a convolution's output gradient. `point` is the lane's
// offset from `gradient.start` in the first arena, and `group` is even.
template <class Net, int kStage, int kGroupCount, bool kTransposed>
__device__ __forceinline__ auto load_gradient_patches(int point, int group) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  int lane_group = group + lane_index() / kTileSize;
  if (s.weights.filter_groups % 2 != 0) lane_group = min(lane_group, s.weights.filter_groups - 1);
  return PatchFragments<kGroupCount, kTransposed, !s.gradient.is_patched>(
      point + s.gradient.start + lane_group * s.gradient.group_stride(),
      point + s.argmax.start + (group >> 1) * s.gradient.plane_stride);
}

}  // namespace flashcnn::cuda::fused
