// Dense + softmax as a framework runs it: a product by cuBLAS, the bias, then a softmax kernel.
// Gain: with many classes the product dominates, and cuBLAS reuses each weight across the batch.
#pragma once

#include "kernels/dense/cublas.cuh"
#include "kernels/loss/row_loss.cuh"

namespace flashcnn::cuda::loss::cublas {

inline void launch(const DenseSoftmaxShape& shape, const DenseSoftmax& op, const Launch& launch) {
  dense::cublas::launch<DenseForward, Precision::fp32>(
      shape.dense(), {op.input, op.weights, op.bias, op.scores}, launch);
  loss::launch(shape.loss(), loss_of(op), launch);
}

}  // namespace flashcnn::cuda::loss::cublas
