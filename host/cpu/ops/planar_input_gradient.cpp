#include "host/cpu/ops/planar_input_gradient.hpp"

#include <algorithm>

namespace flashcnn::cpu {

bool PlanarInputGradientJob::suits(const Conv2dShape& shape, const Device& device) {
  const auto filled = [&](int count) { return 1.0 * count / kernels_for(device).padded(count); };
  return filled(shape.output().columns) >= 2 * filled(shape.in_channels);
}

PlanarInputGradientJob::PlanarInputGradientJob(const Conv2dShape& shape, const Kernels& kernels,
                                               int threads, Arena& arena)
    : kernels_(kernels),
      shape_(shape),
      shard_count_(choose_shard_count(threads, shape.batch,
                                      1.0 * shape.weight_count() * shape.output().area())),
      output_pitch_(kernels.padded(shape.output().columns)),
      padded_extent_{shape.input.rows + 2 * shape.pad.rows,
                     output_pitch_ + shape.window.columns - 1},
      filters_(arena.steps(shape.out_channels, shape.filter_size())),
      outputs_(arena.private_rows(
          shard_count_,
          check_int_range(std::int64_t{shape.out_channels} * shape.output().rows * output_pitch_))),
      inputs_(arena.private_rows(
          shard_count_, check_int_range(std::int64_t{shape.in_channels} * padded_extent_.rows *
                                        padded_extent_.columns))) {
  // Column by column, so that a tap seldom loads what the last has only just stored.
  const int rows = shape.in_channels * shape.window.rows;
  weight_of_tap_ = arena.table(
      shape.filter_size(), [&](int tap) { return tap % rows * shape.window.columns + tap / rows; });
  tap_offsets_ = arena.table(shape.filter_size(), [&](int tap) {
    const int channel = tap % rows / shape.window.rows;
    return (channel * padded_extent_.rows + tap % shape.window.rows) * padded_extent_.columns +
           tap / rows;
  });
}

void PlanarInputGradientJob::operator()(const Conv2dInputGradient& op) const {
  for_each_item(shape_.batch, shard_count_, [&](int sample, int shard) { run(op, sample, shard); });
}

void PlanarInputGradientJob::run(const Conv2dInputGradient& op, std::ptrdiff_t sample,
                                 int shard) const {
  const Extent output = shape_.output();
  const Matrix<float> gradient{outputs_.row(shard), output_pitch_};  // Its spare lanes stay zero.
  kernels_.copy({op.output_gradient + sample * shape_.out_channels * output.area(), output.columns},
                {shape_.out_channels * output.rows, output.columns}, gradient);
  const Matrix<float> padded_data{inputs_.row(shard), padded_extent_.columns};
  std::fill_n(padded_data.data, shape_.in_channels * padded_extent_.area(), 0.0F);
  kernels_.multiply(
      {.rows = shape_.filter_size(),
       .columns = output.columns,
       .depth = shape_.out_channels,
       .a = op.weights,
       .a_rows = {.table = weight_of_tap_},
       .a_depth = filters_,
       .b = {gradient.data, output.rows * gradient.pitch},
       .c = padded_data.data,
       .c_rows = {.table = tap_offsets_},
       .accumulate = true,
       .series = {output.rows, 0, gradient.pitch, shape_.stride.rows * padded_data.pitch}});

  const int size = shape_.in_channels * shape_.input.area();
  float* result = op.input_gradient + sample * size;
  for (std::ptrdiff_t channel = 0; channel < shape_.in_channels; ++channel) {
    kernels_.copy(
        padded_data.from(channel * padded_extent_.rows + shape_.pad.rows, shape_.pad.columns),
        shape_.input, {result + channel * shape_.input.area(), shape_.input.columns});
  }
  if (op.relu_output == nullptr) return;
  kernels_.activation_gradient(Activation::relu, op.relu_output + sample * size, result, result,
                               size);
}

}  // namespace flashcnn::cpu
