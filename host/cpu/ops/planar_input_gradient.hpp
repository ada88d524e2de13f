// A convolution's input gradient with pixels in the lanes, for an input whose channels would leave
// most of them idle. Each row of the output's gradient, times each tap's weights, is added to the
// row of the input under that tap.
#pragma once

#include "host/cpu/ops/job.hpp"

namespace flashcnn::cpu {

class PlanarInputGradientJob {
 public:
  static bool supports(const Conv2dShape& shape, const Device& /*device*/) {
    return shape.stride.columns == 1;
  }
  // Whether it uses twice as many lanes as vectorising over channels would.
  static bool suits(const Conv2dShape& shape, const Device& device);

  PlanarInputGradientJob(const Conv2dShape& shape, const Kernels& kernels, int threads,
                         Arena& arena);
  void operator()(const Conv2dInputGradient& op) const;

 private:
  void run(const Conv2dInputGradient& op, std::ptrdiff_t sample, int shard) const;

  const Kernels& kernels_;
  Conv2dShape shape_;
  int shard_count_;
  int output_pitch_;
  Extent padded_extent_;  // An input plane with its padding, rounded up to whole vectors.
  const int *weight_of_tap_, *tap_offsets_, *filters_;
  Matrix<float> outputs_, inputs_;
};

}  // namespace flashcnn::cpu
