// 2x2 max pooling in 16-byte accesses, with four argmax bytes packed into each store.
// Mapping: a block takes a run of whole rows, and copies what it reads to shared memory as it lies.
//          Threads pick their windows from there, and write whole vectors.
// Gain:    "general" reads every other float, so each load uses half of its sectors. Rows of 26 or
//          11 floats cannot be read as vectors, but a run of them can.
#pragma once

#include <cuda_pipeline_primitives.h>

#include "kernels/pool/general.cuh"

namespace flashcnn::cuda::pool {

// A unit is the least that can be pooled alone: two rows, or a plane whose odd last row is dropped.
// Shared memory holds a block's outputs, their argmax and, going forward, its inputs.
struct Run {
  static constexpr int kWantedFloats = 4096;
  static constexpr int kMaxUnitFloats = 2048;

  Extent unit;
  Indexer inputs, outputs;  // Of one unit.
  int units_per_block;
  int units;

  static Extent unit_of(const Pool2dShape& shape) {
    return {shape.input.rows % 2 == 0 ? 2 : shape.input.rows, shape.input.columns};
  }

  explicit Run(const Pool2dShape& shape)
      : unit(unit_of(shape)),
        inputs(unit),
        outputs({unit.rows / 2, unit.columns / 2}),
        // A multiple of four keeps every block's three arrays aligned.
        units_per_block(greater(kWantedFloats / unit.area() / 4, 1) * 4),
        units(shape.input_count() / unit.area()) {}

  [[nodiscard]] constexpr int input_floats() const { return units_per_block * unit.area(); }
  [[nodiscard]] constexpr int output_floats() const {
    return units_per_block * outputs.area.value();
  }

  __device__ int own_units() const {
    return lesser<int>(units_per_block, units - blockIdx.x * units_per_block);
  }
  [[nodiscard]] constexpr int pooled_bytes() const { return round_up(5 * output_floats(), 16); }
  __device__ float* outputs_tile() const { return shared_memory(); }
  __device__ std::uint8_t* argmax_tile() const {
    return shared_memory<std::uint8_t>(4 * output_floats());
  }
  __device__ float* inputs_tile() const { return shared_memory(pooled_bytes()); }
};

// Four elements at a time, and the last few of the tensor one by one.
template <class T>
__device__ void fetch(T* tile, const T* source, int count) {
  for (int i = 4 * threadIdx.x; i + 4 <= count; i += 4 * kFlatThreads) {
    __pipeline_memcpy_async(tile + i, source + i, 4 * sizeof(T));
  }
  if (const int i = count / 4 * 4 + threadIdx.x; i < count) tile[i] = source[i];
  __pipeline_commit();
}

template <class T>
__device__ void flush(T* destination, const T* tile, int count) {
  using Four = std::conditional_t<sizeof(T) == 1, uchar4, float4>;
  for (int i = threadIdx.x; i < count / 4; i += kFlatThreads) {
    reinterpret_cast<Four*>(destination)[i] = reinterpret_cast<const Four*>(tile)[i];
  }
  if (const int i = count / 4 * 4 + threadIdx.x; i < count) destination[i] = tile[i];
}

// The lanes of a warp take neighbouring windows or, where a unit has an odd number of windows, the
// same window of neighbouring units. Either way some lanes take their lower row first: that is what
// spreads the warp over the banks.
struct Assignment {
  int output;
  bool lower_first;

  __device__ Assignment(const Run& run, int units, int i) {
    const bool across = run.outputs.area.value() % 2 != 0;
    output = across ? i % units * run.outputs.area.value() + i / units : i;
    lower_first = (across ? i / 8 : run.outputs.columns.divide(i).quotient) % 2 != 0;
  }
};

__device__ __forceinline__ MaxWithIndex pool_window(const Run& run, Assignment own) {
  const auto [which, y, x] = run.outputs(own.output);
  const int columns = run.unit.columns;
  const float* corner = run.inputs_tile() + which * run.unit.area() + 2 * (y * columns + x);
  if (columns % 2 != 0)
    return max_of_four(corner[0], corner[1], corner[columns], corner[columns + 1]);
  const float2 first = *reinterpret_cast<const float2*>(corner + (own.lower_first ? columns : 0));
  const float2 second = *reinterpret_cast<const float2*>(corner + (own.lower_first ? 0 : columns));
  const float2 upper = own.lower_first ? second : first;
  const float2 lower = own.lower_first ? first : second;
  return max_of_four(upper.x, upper.y, lower.x, lower.y);
}

static __global__ void __launch_bounds__(kFlatThreads) halve(Run run, MaxPoolForward op) {
  const int units = run.own_units();
  const int outputs = units * run.outputs.area.value();
  fetch(run.inputs_tile(), op.input + blockIdx.x * run.input_floats(), units * run.unit.area());
  __pipeline_wait_prior(0);
  __syncthreads();
  for (int i = threadIdx.x; i < outputs; i += kFlatThreads) {
    const Assignment own(run, units, i);
    const MaxWithIndex maximum = pool_window(run, own);
    run.outputs_tile()[own.output] = maximum.value;
    run.argmax_tile()[own.output] = maximum.position;
  }
  __syncthreads();
  flush(op.output + blockIdx.x * run.output_floats(), run.outputs_tile(), outputs);
  flush(op.argmax + blockIdx.x * run.output_floats(), run.argmax_tile(), outputs);
}

// The gradient of an input and, unless that ends its window's row, of the next.
__device__ __forceinline__ float2 gradients_from(const Run& run, int input) {
  const auto [which, y, x] = run.inputs(input);
  if (y / 2 == run.unit.rows / 2 || x / 2 == run.unit.columns / 2)
    return {};  // Pooling dropped it.
  const int output = which * run.outputs.area.value() + y / 2 * run.outputs.columns.value() + x / 2;
  const int ahead = run.argmax_tile()[output] - (y % 2 * 2 + x % 2);
  if (!in_range(ahead, 2)) return {};  // Loads that are not made cannot conflict.
  const float gradient = run.outputs_tile()[output];
  return {ahead == 0 ? gradient : 0, ahead == 1 ? gradient : 0};
}

static __global__ void __launch_bounds__(kFlatThreads) unhalve(Run run, MaxPoolBackward op) {
  const int outputs = run.own_units() * run.outputs.area.value();
  const int inputs = run.own_units() * run.unit.area();
  fetch(run.outputs_tile(), op.output_gradient + blockIdx.x * run.output_floats(), outputs);
  fetch(run.argmax_tile(), op.argmax + blockIdx.x * run.output_floats(), outputs);
  __pipeline_wait_prior(0);
  __syncthreads();
  float* result = op.input_gradient + blockIdx.x * run.input_floats();
  for (int i = 4 * threadIdx.x; i + 4 <= inputs; i += 4 * kFlatThreads) {
    // Outputs that share a bank are in different halves of the warp, which take turns at them.
    const int swap = lane_index() / 16;
    const float2 first = gradients_from(run, i + 2 * swap);
    const float2 second = gradients_from(run, i + 2 - 2 * swap);
    const float2 left = swap != 0 ? second : first;
    const float2 right = swap != 0 ? first : second;
    float4 four{left.x, left.y, right.x, right.y};
    if (run.unit.columns % 2 != 0) {
      four.y = gradients_from(run, i + 1).x;
      four.w = gradients_from(run, i + 3).x;
    }
    *reinterpret_cast<float4*>(result + i) = four;
  }
  if (const int i = inputs / 4 * 4 + threadIdx.x; i < inputs) result[i] = gradients_from(run, i).x;
}

inline bool can_vectorise(const Pool2dShape& shape, const Device&) {
  return shape.halves() && Run::unit_of(shape).area() <= Run::kMaxUnitFloats;
}

template <class Op>
void launch_vectorised(const Pool2dShape& shape, const Op& op, const Launch& launch) {
  const Run run(shape);
  constexpr bool kForward = requires { op.input; };
  const Grid grid{ceil_div(run.units, run.units_per_block), kFlatThreads,
                  run.pooled_bytes() + (kForward ? 4 * run.input_floats() : 0)};
  if constexpr (kForward) {
    if (aligned_to(16, op.input, op.output, op.argmax))
      return enqueue(halve, grid, launch, run, op);
  } else if (aligned_to(16, op.output_gradient, op.argmax, op.input_gradient)) {
    return enqueue(unhalve, grid, launch, run, op);
  }
  launch_general(shape, op, launch);
}

}  // namespace flashcnn::cuda::pool
