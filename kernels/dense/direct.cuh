// A matrix product straight from its definition: a thread per result, in fp32.
#pragma once

#include "kernels/dense/product.cuh"

namespace flashcnn::cuda::dense::direct {

static __global__ void multiply(Product product, int count) {
  const int i = flat_index();
  if (i >= count) return;
  const int row = i / product.columns();
  const int column = i % product.columns();
  float sum = 0;
  for (int k = 0; k < product.depth; ++k) {
    sum +=
        product.left.at(row, k) * (column < product.right.count ? product.right.at(column, k) : 1);
  }
  product.store(row, column, sum);
}

template <class Op>
void launch(const DenseShape& shape, const Op& op, const Launch& launch) {
  const Product product = product_of(shape, op);
  const int count = product.left.count * product.columns();
  enqueue(multiply, flat_grid(count), launch, product, count);
}

}  // namespace flashcnn::cuda::dense::direct
