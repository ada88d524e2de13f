#include "host/cpu/conv.hpp"

#include <algorithm>

namespace flashcnn::cpu {

ConvForward::ConvForward(const Convolution& conv, Extent extent, const ReceptiveFields& fields,
                         Arena& arena)
    : conv_(conv),
      padding_(conv, extent, arena),
      background_(conv.kernels, conv.output().shape.extent(), fields, conv.shard_count, arena) {}

void ConvForward::run(const ConvImage& image, const Filters& filters, int shard) const {
  const PixelPartition partition = background_.partition(image.foreground_mask, shard);
  const ConvOutput<float> output{{image.output, conv_.output().pitch}, image.saved};
  multiply(padding_.around(image.input, shard), partition, filters, output, shard);
  conv_.kernels.finish_epilogue(conv_.epilogue, partition, output);
}

ConvBackward::ConvBackward(const Convolution& conv, Extent extent, const ReceptiveFields& fields,
                           Rows rows, Arena& arena)
    : conv_(conv),
      input_padding_(conv, extent, arena),
      gradient_padding_(conv, extent, arena),
      background_(conv.kernels, conv.output().shape.extent(), fields, conv.shard_count, arena),
      unpools_(conv.epilogue.pooling == Pooling::max && rows == Rows::unpooled),
      gradients_(arena.private_rows(conv.shard_count, conv.filter_layout().by_tap_size())) {
  const auto take = [&](std::int64_t per_pixel) {
    return arena.scratch_rows(conv.shard_count, check_int_range(per_pixel * conv.output().size()));
  };
  preactivation_gradient_ = take(conv.epilogue.gradient_rows());
  if (unpools_) unpooled_ = take(4);
}

Matrix<float> ConvBackward::gradient(int shard) const {
  return {gradients_.row(shard), conv_.filter_layout().tap_pitch()};
}

float* ConvBackward::bias_gradient(int shard) const {
  return gradient(shard).row(conv_.shape.filter_size());
}

void ConvBackward::begin(int shard) const {
  std::fill_n(gradients_.row(shard), conv_.filter_layout().by_tap_size(), 0.0F);
}

WindowGradients ConvBackward::window_gradients(const ConvImage& image,
                                               const PixelPartition& partition, int shard) const {
  const Kernels& kernels = conv_.kernels;
  const Epilogue epilogue = conv_.epilogue;
  const int pitch = kernels.padded(conv_.shape.out_channels);
  kernels.backpropagate_epilogue(epilogue, partition, {{image.output, pitch}, image.saved},
                                 image.output_gradient, preactivation_gradient_.row(shard));
  const WindowGradients preactivation_gradient{
      {preactivation_gradient_.row(shard), pitch},
      partition.count() * epilogue.gradient_rows(),
      epilogue.pooling == Pooling::max ? image.saved : nullptr};
  kernels.add_rows(preactivation_gradient.rows, {preactivation_gradient.count, pitch},
                   bias_gradient(shard));
  if (!unpools_) return preactivation_gradient;
  kernels.unpool(preactivation_gradient, unpooled_.row(shard));
  return {{unpooled_.row(shard), pitch}, 4 * preactivation_gradient.count};
}

Matrix<const float> ConvBackward::total(Range rows, int shard_count) const {
  const Matrix<float> sum = gradient(0);
  for (int shard = 1; shard < shard_count; ++shard) {
    conv_.kernels.add(gradient(shard).row(rows.first), sum.row(rows.first),
                      rows.size() * sum.pitch);
  }
  return sum;
}

}  // namespace flashcnn::cpu
