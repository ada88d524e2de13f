// The weight gradient as an implicit matrix product on tensor cores.
// Mapping:  a warp keeps 32 filters by 48 weights of the gradient in registers over all its images.
//           The sum runs over pixels, so `ldmatrix` transposes both operands as it loads them.
// Gain:     as in the forward pass. A pooled gradient is spread out only in shared memory.
// Numerics: bf16 operands; fp32 sums.
#pragma once

#include "kernels/conv/batch_split.cuh"
#include "kernels/conv/cell_staging.cuh"

namespace flashcnn::cuda::tensor_core::weight_gradient {

inline constexpr int kColumns = 3;
inline constexpr int kMinWarps = 8;  // For staging, even if there are fewer tasks.
inline constexpr int kMaxWarps = 16;

// Shared memory: the constants, the input's staging, the gradient's landing, its cells.
struct Tiling {
  Bands bands;
  WeightMatrix matrix;
  CanvasStaging input;
  Landing landing;
  PatchGrid gradient;
  int row_tasks, tasks, warps;
  BatchSplit split;

  [[nodiscard]] constexpr int shared_bytes() const {
    return landing.end() + gradient.planes.bytes();
  }
  [[nodiscard]] constexpr std::size_t partial_bytes() const {
    return sizeof(float) * split.rows() * matrix.live_slots();
  }
};

constexpr int rows_per_warp(const WeightMatrix& matrix) { return lesser(matrix.row_tiles(), 2); }

inline std::optional<Tiling> plan(const Correlation& forward, const Device& device) {
  if (!device.has_tensor_cores() || !is_small(forward)) return std::nullopt;
  const WeightMatrix matrix{forward.filters, ceil_div(forward.channels, kVectorWidth),
                            forward.window.area()};
  const int row_tasks = ceil_div(matrix.row_tiles(), rows_per_warp(matrix));
  const int tasks = row_tasks * ceil_div(matrix.column_tiles(), kColumns);
  const int tiles = ceil_div(tasks, kMaxWarps);
  const int warps = greater(ceil_div(tasks, tiles), kMinWarps);
  return plan_with_tallest_bands(
      forward, 1 << 10,
      [&](const Bands& bands) {
        const CanvasStaging input(forward, bands, kConstantBytes);
        const Extent pixels{2 * bands.patches.rows, 2 * bands.patches.columns};
        return Tiling{
            bands,
            matrix,
            input,
            Landing{input.end(), forward.filters, bands.sink.area, forward.sink.pooled},
            PatchGrid(Planes::for_patches(forward.filters, pixels, bands.patches.columns), {1, 1},
                      bands.patches),
            row_tasks,
            tasks,
            warps,
            BatchSplit(tiles, bands, forward.batch, kMaxWarps / warps * device.processors)};
      },
      [&](const Tiling& tiling) {
        return tiling.shared_bytes() <= shared_budget(device) &&
               tiling.partial_bytes() <= kMaxPartialBytes;
      });
}

__device__ __forceinline__ void convert_gradient(const Tiling& tiling) {
  tiling.landing.convert([&](int group, int offset, auto cell_at) {
    const auto [y, x] = tiling.bands.sink.columns.divide(offset);
    const auto cell = [&](int row, int column) {
      return shared_memory<uint4>(tiling.landing.end() +
                                  tiling.gradient.planes.offset(group, row, column));
    };
    if (!tiling.landing.pooled) {
      *cell(y, x) = cell_at(0);
      return;
    }
#pragma unroll
    for (int position = 0; position < 4; ++position) {
      *cell(2 * y + position / 2, 2 * x + position % 2) = cell_at(position);
    }
  });
}

template <int kRows>
__global__ void __launch_bounds__(kMaxWarps* kWarpSize)
    accumulate(const __grid_constant__ WeightGradient problem,
               const __grid_constant__ Tiling tiling, float* __restrict__ partials) {
  const Correlation& forward = problem.forward;
  const BandView band(forward, tiling.bands, tiling.split.band());
  const GradientRows gradients{tiling.gradient, tiling.landing.end(), kZeroCell};
  const CellColumns cells{tiling.input.sweep, tiling.input.canvas(), 0};
  const int task = tiling.split.tile() * tiling.warps + warp_index();
  WarpTiles<kRows, kColumns> sums(task % tiling.row_tasks * kRows,
                                  task / tiling.row_tasks * kColumns);

  const auto fetch = [&](int image) {
    tiling.input.fetch(forward.source, band, image);
    band.for_each_sink(image * forward.filters, forward.filters,
                       [&](int index, int filter, int offset) {
                         tiling.landing.fetch(problem.gradient, index, filter, offset);
                       });
    commit_copies();
  };

  clear_shared(tiling.shared_bytes());
  write_constants(0);
  fetch(tiling.split.first_image());
  for (int image = tiling.split.first_image(); image < forward.batch;
       image += tiling.split.splits) {
    wait_for_copies();
    __syncthreads();
    tiling.input.convert(band);
    convert_gradient(tiling);
    __syncthreads();
    if (image + tiling.split.splits < forward.batch) fetch(image + tiling.split.splits);
    if (task < tiling.tasks) sums.add_product(gradients, cells, 0, tiling.gradient.tiles());
  }
  if (task < tiling.tasks) {
    sums.store_gradient(tiling.matrix, partials + tiling.split.row() * tiling.matrix.live_slots());
  }
}

// Sends a slot's total to where PyTorch's layout has it.
struct SlotSink {
  WeightMatrix matrix;
  int channels;
  GradientSink sink;

  __device__ void operator()(int slot, float sum) const {
    const auto [filter, is_bias, channel, tap] = matrix.meaning(slot);
    if (filter >= matrix.filters || !(is_bias || channel < channels)) return;
    const int columns = sink.columns.value();
    sink(filter * columns + (is_bias ? columns - 1 : channel * matrix.taps.value() + tap), sum);
  }
};

template <class Op>
bool supports(const Conv2dShape& shape, const Device& device) {
  return plan(weight_gradient_of<Op>(shape).forward, device).has_value();
}

template <class Op>
std::size_t scratch_bytes(const Conv2dShape& shape, const Device& device) {
  return plan(weight_gradient_of<Op>(shape).forward, device)->partial_bytes();
}

template <class Op>
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const WeightGradient problem = weight_gradient_of(shape, op);
  const Tiling tiling = *plan(problem.forward, launch.device);
  auto* partials = static_cast<float*>(launch.scratch);
  enqueue(rows_per_warp(tiling.matrix) == 2 ? accumulate<2> : accumulate<1>,
          {tiling.split.blocks(), tiling.warps * kWarpSize, tiling.shared_bytes()}, launch, problem,
          tiling, partials);
  sum_partials(partials, tiling.split.rows(), tiling.matrix.live_slots(),
               SlotSink{tiling.matrix, shape.in_channels, problem.sink}, launch);
}

}  // namespace flashcnn::cuda::tensor_core::weight_gradient
