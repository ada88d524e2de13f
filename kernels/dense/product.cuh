// The three dense ops as one product: result[row][column] = sum over k of left(row, k)
// right(column, k).
#pragma once

#include "kernels/common/epilogue.cuh"

namespace flashcnn::cuda::dense {

struct Operand {
  const float* values;
  int count;  // Of rows or columns of the result.
  int pitch;
  bool k_major;  // Whether k is the slow axis in memory.

  __device__ float at(int i, int k) const {
    return __ldg(values + (k_major ? k * pitch + i : i * pitch + k));
  }
};

struct Product {
  Operand left, right;
  int depth;
  float* result;
  Epilogue epilogue{};
  // The bias gradient, if wanted: one more column of the result, whose operand is all ones.
  float* row_sums = nullptr;

  [[nodiscard]] constexpr int columns() const {
    return right.count + (row_sums != nullptr ? 1 : 0);
  }

  __device__ void store(int row, int column, float sum) const {
    if (column == right.count) {
      row_sums[row] = sum;
    } else {
      const int index = row * right.count + column;
      result[index] = epilogue.finish(index, sum + epilogue.bias_of(column));
    }
  }
};

inline Product product_of(const DenseShape& shape, const DenseForward& op) {
  return {{op.input, shape.batch, shape.inputs, false},
          {op.weights, shape.units, shape.inputs, false},
          shape.inputs,
          op.output,
          {op.bias, op.relu}};
}

inline Product product_of(const DenseShape& shape, const DenseInputGradient& op) {
  return {{op.output_gradient, shape.batch, shape.units, false},
          {op.weights, shape.inputs, shape.inputs, true},
          shape.units,
          op.input_gradient,
          {nullptr, false, op.relu_output}};
}

inline Product product_of(const DenseShape& shape, const DenseWeightGradient& op) {
  return {{op.output_gradient, shape.units, shape.units, true},
          {op.input, shape.inputs, shape.inputs, true},
          shape.batch,
          op.weight_gradient,
          {},
          op.bias_gradient};
}

}  // namespace flashcnn::cuda::dense
