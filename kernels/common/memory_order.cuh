// Barriers and global-memory accesses for which CUDA C++ has no intrinsic that NVRTC can use.
#pragma once

namespace flashcnn::cuda {

// Named barrier `id` completes when `thread_count` threads have waited or arrived at it. Both order
// the caller's earlier memory accesses before those of the threads that wait.
__device__ __forceinline__ void wait_at_barrier(int id, int thread_count) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(thread_count) : "memory");
}

__device__ __forceinline__ void arrive_at_barrier(int id, int thread_count) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(thread_count) : "memory");
}

__device__ __forceinline__ void increment_with_release(unsigned* counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(__cvta_generic_to_global(counter))
               : "memory");
}

__device__ __forceinline__ unsigned load_with_acquire(const unsigned* counter) {
  unsigned value;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];"
               : "=r"(value)
               : "l"(__cvta_generic_to_global(counter))
               : "memory");
  return value;
}

// Returns without waiting for the sum.
__device__ __forceinline__ void add_to_global(float2* sums, float2 terms) {
#if __CUDA_ARCH__ >= 900
  atomicAdd(sums, terms);
#else
  atomicAdd(&sums->x, terms.x);
  atomicAdd(&sums->y, terms.y);
#endif
}

__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

}  // namespace flashcnn::cuda
