// This folder holds the logic that host code, kernels and run-time-compiled kernels all call.
// Its headers may include only <cmath>, <cstddef>, <cstdint> and the plain-data public headers.
#pragma once

#ifdef __CUDACC__
#define FLASHCNN_PORTABLE __host__ __device__ __forceinline__
#else
#define FLASHCNN_PORTABLE inline
#endif

namespace flashcnn {

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

// For n >= 0, without overflow.
template <class T>
constexpr T ceil_div(T n, T divisor) {
  return n / divisor + (n % divisor != 0 ? 1 : 0);
}

template <class T>
constexpr T round_up(T n, T multiple) {
  return ceil_div(n, multiple) * multiple;
}

// Whether 0 <= index < count, in one comparison.
constexpr bool in_range(int index, int count) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(count);
}

}  // namespace flashcnn
