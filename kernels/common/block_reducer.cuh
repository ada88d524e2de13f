#pragma once

#include <cub/block/block_reduce.cuh>

namespace flashcnn::cuda {

// All the threads of a block. CUB adds them up in a fixed order.
template <int kThreads>
struct BlockReducer {
  static constexpr int kSize = kThreads;

  __device__ static int rank() { return threadIdx.x; }
  __device__ static void sync() { __syncthreads(); }

  // The result is in shared memory, until the next call.
  template <class T>
  __device__ static const T& sum(const T& x) {
    using Reduce = cub::BlockReduce<T, kThreads>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ T result;
    const T total = Reduce(storage).Reduce(x, [](const T& a, const T& b) { return a + b; });
    // The barrier inside Reduce has kept this store behind the last call's loads.
    if (threadIdx.x == 0) result = total;
    __syncthreads();
    return result;
  }
};

}  // namespace flashcnn::cuda
