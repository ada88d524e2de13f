// An activation or its gradient in 16-byte accesses.
// Mapping: a thread loads two float4s of each array, a block's width apart, before it stores any.
// Gain:    bandwidth is bytes in flight over latency, and these are eight times "scalar"'s.
#pragma once

#include "kernels/activation/scalar.cuh"

namespace flashcnn::cuda::activation {

inline constexpr int kVectorsPerThread = 2;

template <class Map>
__global__ void __launch_bounds__(kFlatThreads) vectorised(Map map, int count) {
  const int vectors = count / 4;
  const int start = blockIdx.x * kFlatThreads * kVectorsPerThread + threadIdx.x;
  float4 a[kVectorsPerThread] = {};
  float4 b[kVectorsPerThread] = {};
#pragma unroll
  for (int j = 0; j < kVectorsPerThread; ++j) {
    const int i = start + j * kFlatThreads;
    if (i >= vectors) continue;
    a[j] = reinterpret_cast<const float4*>(map.first)[i];
    if (Map::kReadsSecond) b[j] = reinterpret_cast<const float4*>(map.second)[i];
  }
#pragma unroll
  for (int j = 0; j < kVectorsPerThread; ++j) {
    const int i = start + j * kFlatThreads;
    if (i >= vectors) continue;
    reinterpret_cast<float4*>(map.result)[i] = {
        Map::apply(a[j].x, b[j].x), Map::apply(a[j].y, b[j].y), Map::apply(a[j].z, b[j].z),
        Map::apply(a[j].w, b[j].w)};
  }
  if (start < count % 4) map.apply_at(4 * vectors + start);
}

template <class Op>
void launch_vectorised(const ElementwiseShape& shape, const Op& op, const Launch& launch) {
  const auto map = map_of(op);
  if (!aligned_to(sizeof(float4), map.first, map.second, map.result)) {
    return launch_scalar(shape, op, launch);
  }
  enqueue(vectorised<decltype(map_of(op))>, flat_grid(ceil_div(shape.count, 4 * kVectorsPerThread)),
          launch, map, shape.count);
}

}  // namespace flashcnn::cuda::activation
