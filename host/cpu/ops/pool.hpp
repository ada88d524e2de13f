// The job for max and average pooling. Planes are pooled alike, whichever sample they belong to, so
// a few channels leave no lane idle.
#pragma once

#include "host/cpu/ops/job.hpp"

namespace flashcnn::cpu {

template <class Op>
class PoolJob {
 public:
  PoolJob(const Pool2dShape& shape, const Kernels& kernels, int threads, Arena& arena)
      : kernels_(kernels),
        shape_(shape),
        planes_(shape.batch * shape.channels),
        pitch_(
            kernels.padded(shape.input.area() <= kSmallPlane ? std::min(planes_, kLineFloats) : 1)),
        shard_count_(choose_shard_count(threads, ceil_div(planes_, pitch_),
                                        kCostOfElement * pitch_ * shape.input.area())),
        input_(kernels, layout(shape.input), shard_count_, arena),
        output_(kernels, layout(shape.output()), shard_count_, arena),
        max_indices_(kernels, layout(shape.output()), shape.argmax_width(), kMax ? shard_count_ : 0,
                     arena) {}

  void operator()(const Op& op) const {
    for_each_item(ceil_div(planes_, pitch_), shard_count_, [&](int item, int shard) {
      const Range planes{item * pitch_, item * pitch_ + std::min(pitch_, planes_ - item * pitch_)};
      float* max_indices = kMax ? max_indices_.image(shard) : nullptr;
      if constexpr (requires { op.output; }) {
        kernels_.pool(shape_, pitch_, input_.read(op.input, planes, shard), output_.image(shard),
                      max_indices);
        output_.write(op.output, planes, shard);
        if constexpr (kMax) max_indices_.write(op.argmax, planes, shard);
      } else {
        if constexpr (kMax) max_indices_.read(op.argmax, planes, shard);
        kernels_.pool_gradient(shape_, pitch_, output_.read(op.output_gradient, planes, shard),
                               max_indices, input_.image(shard));
        input_.write(op.input_gradient, planes, shard);
      }
    });
  }

 private:
  // Up to this size, more than a vector of planes is taken at once.
  static constexpr int kSmallPlane = 1 << 12;
  static constexpr bool kMax = requires { &Op::argmax; };

  [[nodiscard]] Layout layout(Extent extent) const {
    return {{pitch_, extent.rows, extent.columns}, pitch_};
  }

  const Kernels& kernels_;
  Pool2dShape shape_;
  int planes_, pitch_, shard_count_;
  Staging input_, output_;
  ArgmaxStaging max_indices_;
};

}  // namespace flashcnn::cpu
