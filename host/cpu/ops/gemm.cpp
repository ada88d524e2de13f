#include "host/cpu/ops/gemm.hpp"

#include <algorithm>

#include "host/core/parallel_for.hpp"
#include "host/cpu/phase_scheduler.hpp"

namespace flashcnn::cpu {
namespace {

// This many rows amortise the packing, and their blocks of `a`, `b` and `c` fit in L2 together.
constexpr int kBlockRows = 192;
constexpr int kBlockColumns = 96;
constexpr int kBlockDepth = 256;
// Packing an element takes as long as multiplying it by this many rows.
constexpr int kRowsPerPacking = 4;

}  // namespace

Gemm::Gemm(const Shape& shape, const Kernels& kernels, int threads, Arena& arena)
    : kernels_(kernels),
      shape_(shape),
      by_rows_(shape.rows > shape.columns),
      pitch_(pad_pitch(kernels.padded(std::min(shape.columns, kBlockColumns)))),
      a_depth_(arena.steps(std::min(shape.depth, kBlockDepth), shape.a_depth_step)) {
  const int items = by_rows_ ? shape.rows : ceil_div(shape.columns, kLineFloats);
  const double work = (1.0 * shape.rows + kRowsPerPacking) * shape.columns * shape.depth;
  shard_count_ = choose_shard_count(threads, items, work / items);
  blocks_ = arena.private_rows(shard_count_, std::min(shape.depth, kBlockDepth) * pitch_);
  biases_ = arena.private_rows(shard_count_, pitch_);
  edges_ = arena.private_rows(shard_count_, std::ptrdiff_t{kBlockRows} * kernels.lanes);
}

void Gemm::operator()(const Operands& operands) const {
  parallel_for(shard_count_, shard_count_, [&](int shard) {
    const Range local_rows =
        by_rows_ ? part(shape_.rows, shard_count_, shard) : Range{0, shape_.rows};
    const Range local_columns = by_rows_ ? Range{0, shape_.columns}
                                         : part(shape_.columns, shard_count_, shard, kLineFloats);
    for_each_chunk(local_rows, kBlockRows, [&](Range rows) {
      for_each_chunk({0, shape_.depth}, kBlockDepth, [&](Range depth) {
        for (int first = local_columns.first; first < local_columns.end;) {
          const Range columns{first, first + std::min(kBlockColumns, local_columns.end - first)};
          multiply_block(operands, rows, columns, depth, shard);
          first = columns.end;
        }
      });
    });
  });
}

void Gemm::multiply_block(const Operands& operands, Range rows, Range columns, Range depth,
                          int shard) const {
  const Matrix<float> b{blocks_.row(shard), pitch_};
  if (shape_.b_transposed) {
    kernels_.transpose(
        Matrix<const float>{operands.b, shape_.depth}.from(columns.first, depth.first),
        {columns.size(), depth.size()}, b);
  } else {
    kernels_.copy(Matrix<const float>{operands.b, shape_.columns}.from(depth.first, columns.first),
                  {depth.size(), columns.size()}, b);
  }
  float* bias = operands.bias != nullptr && depth.first == 0 ? biases_.row(shard) : nullptr;
  if (bias != nullptr) std::copy_n(operands.bias + columns.first, columns.size(), bias);

  const auto multiply = [&](int first, int count, Matrix<float> c) {
    kernels_.multiply(
        {.rows = rows.size(),
         .columns = count,
         .depth = depth.size(),
         .a = operands.a + rows.first * shape_.a_row_step + depth.first * shape_.a_depth_step,
         .a_rows = {shape_.a_row_step},
         .a_depth = a_depth_,
         .b = b.from(0, first),
         .c = c.data,
         .c_rows = {c.pitch},
         .bias = bias != nullptr ? bias + first : nullptr,
         .accumulate = depth.first > 0,
         .relu = operands.relu && depth.end == shape_.depth});
  };
  const Matrix<float> c = Matrix<float>{operands.c, shape_.columns}.from(rows.first, columns.first);
  const int whole = columns.size() / kernels_.lanes * kernels_.lanes;
  if (whole > 0) multiply(0, whole, c);
  if (whole == columns.size()) return;

  // The last columns do not fill a vector, so they are computed separately.
  const Matrix<float> edge{edges_.row(shard), kernels_.lanes};
  const Extent extent{rows.size(), columns.size() - whole};
  if (depth.first > 0) kernels_.copy(c.from(0, whole), extent, edge);
  multiply(whole, extent.columns, edge);
  kernels_.copy(edge, extent, c.from(0, whole));
}

}  // namespace flashcnn::cpu
