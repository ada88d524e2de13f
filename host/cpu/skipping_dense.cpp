#include "host/cpu/skipping_dense.hpp"

#include <algorithm>

namespace flashcnn::cpu {
namespace {

void clear_rows(Matrix<float> rows, Extent extent) {
  for (int row = 0; row < extent.rows; ++row) std::fill_n(rows.row(row), extent.columns, 0.0F);
}

// Enough for one slab of a group's rows, or one transposed block of inputs.
Extent max_listed(SkippingDense::Capacity capacity) {
  const int rows = std::max(capacity.group, Dense::kBlock);
  return {rows, std::max(ceil_div(capacity.group * kSlabDepth, rows),
                         std::min(capacity.batch, kSlabDepth))};
}

}  // namespace

SkippingDense::SkippingDense(const Dense& dense, Capacity capacity, std::ptrdiff_t gradient_pitch,
                             Arena& arena)
    : dense_(dense),
      transposed_pitch_(static_cast<int>(pad_pitch(std::min(capacity.batch, kSlabDepth)))),
      lists_(dense.layout().kernels, max_listed(capacity), capacity.shard_count, arena),
      transposed_(arena.scratch_rows(capacity.shard_count, Dense::kBlock * transposed_pitch_)),
      tap_rows_(
          arena.steps(std::min(kSlabDepth, dense.layout().taps()), dense.layout().tap_pitch())),
      filter_rows_(
          arena.steps(std::min(kSlabDepth, dense.layout().filters), dense.layout().filter_pitch())),
      gradient_rows_(arena.steps(std::min(kSlabDepth, capacity.batch), gradient_pitch)) {}

bool SkippingDense::is_skipping_faster(Matrix<const float> a, Extent extent, int columns) const {
  // Cycles per element of `a`. A nonzero loads each vector that it multiplies, whereas a dense tile
  // reuses the loads unless it is too short.
  constexpr double kToList = 1;
  constexpr double kPerNonzeroVector = 1.1;
  const double per_vector_of_tile = extent.rows > 2 ? 0.55 : 1.2;
  const int vectors = ceil_div(columns, dense_.layout().kernels.lanes);
  const double break_even = (per_vector_of_tile - kToList / vectors) / kPerNonzeroVector;
  if (break_even <= 0) return false;

  constexpr int kRowsRead = 3;
  const int rows = std::min(extent.rows, kRowsRead);
  std::ptrdiff_t zeros = 0;
  for (int row = 0; row < rows; ++row) {
    zeros += std::count(a.row(row), a.row(row) + extent.columns, 0.0F);
  }
  return static_cast<double>(zeros) > (1 - break_even) * rows * extent.columns;
}

void SkippingDense::add_product(Matrix<const float> a, Extent extent, Matrix<const float> b,
                                const int* b_rows, int columns, Matrix<float> c, int shard) const {
  for_each_chunk({0, extent.columns}, kSlabDepth, [&](Range depth) {
    const SparseRows nonzeros =
        lists_.list_rows(a.from(0, depth.first), {extent.rows, depth.size()}, b_rows, shard);
    dense_.layout().kernels.gather_patches(nonzeros, {1, columns, 0, 0, {c.pitch}},
                                           b.row(depth.first), c.data);
  });
}

void SkippingDense::forward(Matrix<const float> input, int count, const Filters& filters, bool relu,
                            Matrix<float> output, int shard) const {
  const FilterLayout& layout = dense_.layout();
  const Extent extent{count, layout.taps()};
  if (!is_skipping_faster(input, extent, layout.filters)) {
    return dense_.forward(input, count, filters, relu, output);
  }
  layout.kernels.copy({filters.bias(), 0}, {count, layout.filters}, output);
  add_product(input, extent, filters.by_tap, tap_rows_, layout.filters, output, shard);
  for (int row = 0; relu && row < count; ++row) {
    layout.kernels.activate(Activation::relu, output.row(row), output.row(row), layout.filters);
  }
}

void SkippingDense::input_gradient(Matrix<const float> output_gradient, int count,
                                   Matrix<const float> by_filter, Matrix<float> result,
                                   int shard) const {
  const FilterLayout& layout = dense_.layout();
  const Extent extent{count, layout.filters};
  if (!is_skipping_faster(output_gradient, extent, layout.taps())) {
    return dense_.input_gradient(output_gradient, count, by_filter, result);
  }
  clear_rows(result, {count, layout.taps()});
  add_product(output_gradient, extent, by_filter, filter_rows_, layout.taps(), result, shard);
}

void SkippingDense::weight_gradient(Matrix<const float> input, Matrix<const float> output_gradient,
                                    int count, Range rows, Matrix<float> result, int shard) const {
  const FilterLayout& layout = dense_.layout();
  const int inputs = std::min(rows.end, layout.taps()) - rows.first;
  const Matrix<const float> block = input.from(0, rows.first);
  if (!is_skipping_faster(block, {count, inputs}, layout.filters)) {
    return dense_.weight_gradient(input.data, output_gradient, count, rows, result);
  }
  const Matrix<float> transposed{transposed_.row(shard), transposed_pitch_};
  std::fill(result.row(0), result.row(inputs), 0.0F);
  for_each_chunk({0, count}, kSlabDepth, [&](Range samples) {
    layout.kernels.transpose(block.from(samples.first), {samples.size(), inputs}, transposed);
    add_product(transposed, {inputs, samples.size()}, output_gradient.from(samples.first),
                gradient_rows_, layout.filters, result, shard);
  });
  dense_.weight_gradient(input.data, output_gradient, count, {rows.first + inputs, rows.end},
                         result.from(inputs));
}

}  // namespace flashcnn::cpu
