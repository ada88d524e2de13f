#include <cooperative_groups.h>
#include <cuda_bf16.h>

#include <cmath>

#include <flashcnn/tensor.hpp>

#include "bench/kernels/probes.hpp"
#include "common/random.hpp"
#include "kernels/common/launch.cuh"

namespace flashcnn::bench {
namespace {

using cuda::flat_index;

// Enough elements to a thread that the atomics at the end of a comparison are few.
constexpr int kComparedPerThread = 32;

template <class... Parameters, class... Arguments>
void for_each(int items, void (*kernel)(Parameters...), Stream stream, Arguments... arguments) {
  const cuda::Grid grid = cuda::flat_grid(items);
  kernel<<<grid.blocks, grid.threads, 0, stream>>>(arguments...);
  cuda::check(cudaGetLastError());
}

__device__ int place(const View& view, int i) {
  if (!view.channels_last) return i;
  const int area = view.image.extent().area();
  const int within = i % view.image.size();
  return i - within + within % area * view.image.channels + within / area;
}

__device__ float load(const View& view, int i) {
  const int at = place(view, i);
  if (view.element == Element::fp32) return static_cast<float*>(view.data)[at];
  if (view.element == Element::bf16) return static_cast<__nv_bfloat16*>(view.data)[at];
  if (view.element == Element::int32) return static_cast<std::int32_t*>(view.data)[at];
  return static_cast<std::uint8_t*>(view.data)[at];
}

__device__ void store(const View& view, int i, float value) {
  const int at = place(view, i);
  if (view.element == Element::fp32) static_cast<float*>(view.data)[at] = value;
  if (view.element == Element::bf16) static_cast<__nv_bfloat16*>(view.data)[at] = value;
  if (view.element == Element::int32) static_cast<std::int32_t*>(view.data)[at] = value;
  if (view.element == Element::byte) static_cast<std::uint8_t*>(view.data)[at] = value;
}

__global__ void fill_kernel(View view, Distribution distribution, std::uint32_t seed) {
  const int i = flat_index();
  if (i >= view.count()) return;
  const std::uint32_t level = __umulhi(random_bits(mix(seed), i), distribution.levels);
  store(view, i, distribution.lowest + distribution.step * level);
}

__global__ void convert_kernel(View from, View to) {
  const int i = flat_index();
  if (i < from.count()) store(to, i, load(from, i));
}

__global__ void mark_kernel(Pool2dShape shape, const std::uint8_t* argmax, View input) {
  const int i = flat_index();
  if (i >= input.count()) return;
  const Extent window = shape.window;
  const Extent output = shape.output();
  const int plane = i / shape.input.area();
  const int row = i % shape.input.area() / shape.input.columns;
  const int column = i % shape.input.columns;
  const int pooled_row = row / window.rows;
  const int pooled_column = column / window.columns;
  const bool wins = pooled_row < output.rows && pooled_column < output.columns &&
                    argmax[(plane * output.rows + pooled_row) * output.columns + pooled_column] ==
                        row % window.rows * window.columns + column % window.columns;
  store(input, i, wins ? 1 : 0);
}

__global__ void zero_kernel(const std::uint8_t* argmax, View pooled) {
  const int i = flat_index();
  if (i < pooled.count() && argmax[i] == kNoWinner) store(pooled, i, 0);
}

// Floats that are not negative order as their bits do.
__device__ void raise_to(float* largest, float value) {
  atomicMax(reinterpret_cast<unsigned*>(largest), __float_as_uint(value));
}

__global__ void compare_kernel(View actual, View expected, float* error_and_scale) {
  float error = 0;
  float scale = 0;
  for (unsigned i = flat_index(); i < expected.count(); i += gridDim.x * blockDim.x) {
    const float want = load(expected, i);
    const float difference = fabsf(load(actual, i) - want);
    error = fmaxf(error, isnan(difference) ? INFINITY : difference);
    scale = fmaxf(scale, fabsf(want));
  }
  raise_to(&error_and_scale[0], error);
  raise_to(&error_and_scale[1], scale);
}

__global__ void read_kernel(uint4* memory, int count) {
  const int i = flat_index();
  if (i >= count) return;
  // Never true, but the compiler has to load to find that out.
  const uint4 value = memory[i];
  if ((value.x | value.y | value.z | value.w) != 0) memory[i] = {};
}

__global__ void copy_kernel(uint4* __restrict__ to, const uint4* __restrict__ from, int count) {
  const int i = flat_index();
  if (i < count) to[i] = from[i];
}

__global__ void empty_kernel() {}

__global__ void barrier_kernel(int barriers) {
  const auto grid = cooperative_groups::this_grid();
  for (int i = 0; i < barriers; ++i) grid.sync();
}

}  // namespace

void fill(const View& view, Distribution distribution, std::uint32_t seed, Stream stream) {
  for_each(view.count(), fill_kernel, stream, view, distribution, seed);
}

void convert(const View& from, const View& to, Stream stream) {
  for_each(from.count(), convert_kernel, stream, from, to);
}

void mark_winners(const Pool2dShape& shape, const std::uint8_t* argmax, const View& input,
                  Stream stream) {
  for_each(input.count(), mark_kernel, stream, shape, argmax, input);
}

void zero_without_winner(const std::uint8_t* argmax, const View& pooled, Stream stream) {
  for_each(pooled.count(), zero_kernel, stream, argmax, pooled);
}

double largest_error(const Device& device, const View& actual, const View& expected,
                     Stream stream) {
  const Tensor<float> error_and_scale(device, 2);
  for_each(ceil_div(expected.count(), kComparedPerThread), compare_kernel, stream, actual, expected,
           error_and_scale.data());
  device.synchronize(stream);
  const std::vector<float> found = error_and_scale.to_vector();
  return found[0] == 0 || std::isinf(found[0]) ? found[0] : found[0] / found[1];
}

void read_through(void* memory, std::size_t bytes, Stream stream) {
  const auto count = static_cast<int>(bytes / sizeof(uint4));
  for_each(count, read_kernel, stream, static_cast<uint4*>(memory), count);
}

void copy_by_kernel(void* to, const void* from, std::size_t bytes, Stream stream) {
  const auto count = static_cast<int>(bytes / sizeof(uint4));
  for_each(count, copy_kernel, stream, static_cast<uint4*>(to), static_cast<const uint4*>(from),
           count);
}

void launch_empty_kernel(Stream stream) { for_each(1, empty_kernel, stream); }

void launch_grid_barriers(const Device& device, int barriers, Stream stream) {
  void* arguments[] = {&barriers};
  cuda::check(cudaLaunchCooperativeKernel(barrier_kernel, device.processors, cuda::kFlatThreads,
                                          arguments, 0, stream));
}

}  // namespace flashcnn::bench
