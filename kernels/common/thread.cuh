// A thread's place in its block, and what the lanes of a warp do together.
#pragma once

#include "common/portable.hpp"

namespace flashcnn::cuda {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;

// Volatile, so that a persistent kernel computes its addresses where it needs them. Hoisted out of
// the loop over steps, those of every layer would be live at once and spill.
__device__ __forceinline__ int thread_index() {
  int index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index >= 0 && index < 1024);
  return index;
}

__device__ __forceinline__ int lane_index() { return thread_index() % kWarpSize; }
__device__ __forceinline__ int warp_index() { return thread_index() / kWarpSize; }

// The block's dynamic shared memory, from `byte_offset` on.
template <class T = float>
__device__ __forceinline__ T* shared_memory(int byte_offset = 0) {
  extern __shared__ __align__(128) unsigned char dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared + byte_offset);
}

// Clears a multiple of 16 bytes at the start of shared memory, for the whole block.
__device__ __forceinline__ void clear_shared(int bytes) {
  for (int i = thread_index(); i < bytes / 16; i += blockDim.x) shared_memory<uint4>()[i] = {};
  __syncthreads();
}

// A reducer, as common/loss.hpp defines it. Butterflies give every lane the same bits.
struct WarpReducer {
  static constexpr int kSize = kWarpSize;

  __device__ static int rank() { return lane_index(); }
  __device__ static void sync() { __syncwarp(); }

  template <class T>
  __device__ static T sum(T x) {
#pragma unroll
    for (int gap = kWarpSize / 2; gap > 0; gap /= 2) x += __shfl_xor_sync(kAllLanes, x, gap);
    return x;
  }

  __device__ static float max(float x) {
#pragma unroll
    for (int gap = kWarpSize / 2; gap > 0; gap /= 2) {
      x = fmaxf(x, __shfl_xor_sync(kAllLanes, x, gap));
    }
    return x;
  }
};

}  // namespace flashcnn::cuda
