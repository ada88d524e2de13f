// Arithmetic on float4, which often holds a patch: 2x2 pixels, row by row.
#pragma once

namespace flashcnn::cuda {

// The patch that one pooled gradient stands for.
__device__ __forceinline__ float4 unpool(float gradient, int argmax) {
  return {argmax == 0 ? gradient : 0, argmax == 1 ? gradient : 0, argmax == 2 ? gradient : 0,
          argmax == 3 ? gradient : 0};
}

__device__ __forceinline__ float4 splat(float x) { return {x, x, x, x}; }

__device__ __forceinline__ void add(float4& sums, float4 terms) {
  sums = {sums.x + terms.x, sums.y + terms.y, sums.z + terms.z, sums.w + terms.w};
}

__device__ __forceinline__ void add_product(float4& sums, float weight, float4 pixels) {
  sums = {fmaf(weight, pixels.x, sums.x), fmaf(weight, pixels.y, sums.y),
          fmaf(weight, pixels.z, sums.z), fmaf(weight, pixels.w, sums.w)};
}

__device__ __forceinline__ void add_dot(float& sum, float4 a, float4 b) {
  sum = fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

}  // namespace flashcnn::cuda
