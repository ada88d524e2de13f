#include "host/cpu/dense.hpp"

#include <algorithm>

namespace flashcnn::cpu {

Dense::Dense(const Kernels& kernels, const DenseShape& shape, std::ptrdiff_t input_pitch,
             Arena& arena)
    : layout_{kernels, shape.units, shape.inputs, {1, 1}, shape.inputs},
      counting_(arena.steps(std::max(shape.inputs, shape.units))),
      sample_steps_(arena.steps(shape.batch, input_pitch)) {}

void Dense::forward(Matrix<const float> input, int count, const Filters& filters, bool relu,
                    Matrix<float> output) const {
  layout_.kernels.multiply({.rows = count,
                            .columns = layout_.filters,
                            .depth = layout_.taps(),
                            .a = input.data,
                            .a_rows = {input.pitch},
                            .a_depth = counting_,
                            .b = filters.by_tap,
                            .c = output.data,
                            .c_rows = {output.pitch},
                            .bias = filters.bias(),
                            .relu = relu});
}

void Dense::input_gradient(Matrix<const float> output_gradient, int count,
                           Matrix<const float> by_filter, Matrix<float> result) const {
  layout_.kernels.multiply({.rows = count,
                            .columns = layout_.taps(),
                            .depth = layout_.filters,
                            .a = output_gradient.data,
                            .a_rows = {output_gradient.pitch},
                            .a_depth = counting_,
                            .b = by_filter,
                            .c = result.data,
                            .c_rows = {result.pitch}});
}

void Dense::weight_gradient(const float* input, Matrix<const float> output_gradient, int count,
                            Range rows, Matrix<float> result) const {
  const int weight_rows = std::min(rows.end, layout_.taps()) - rows.first;
  if (weight_rows > 0) {
    layout_.kernels.multiply({.rows = weight_rows,
                              .columns = layout_.filters,
                              .depth = count,
                              .a = input + rows.first,
                              .a_rows = {1},
                              .a_depth = sample_steps_,
                              .b = output_gradient,
                              .c = result.data,
                              .c_rows = {result.pitch}});
  }
  if (rows.end <= layout_.taps()) return;
  std::fill_n(result.row(weight_rows), result.pitch, 0.0F);
  layout_.kernels.add_rows(output_gradient, {count, layout_.filters}, result.row(weight_rows));
}

}  // namespace flashcnn::cpu
