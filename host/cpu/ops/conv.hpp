// Jobs for the convolutions, with and without pooling.
#pragma once

#include "host/core/parallel_for.hpp"
#include "host/cpu/conv_methods.hpp"
#include "host/cpu/ops/job.hpp"

namespace flashcnn::cpu {

template <class Op>
inline constexpr bool kPools =
    std::is_same_v<Op, ConvPoolForward> || std::is_same_v<Op, ConvPoolInputGradient> ||
    std::is_same_v<Op, ConvPoolWeightGradient>;

template <class Op, class Method>
class ConvJob {
 public:
  static constexpr Epilogue kEpilogue =
      kPools<Op> ? Epilogue{Activation::relu, Pooling::max} : Epilogue{};

  static int input_pitch(const Conv2dShape& shape, const Kernels& kernels) {
    constexpr bool kWholeVectors = requires { &Op::input_gradient; };
    return kWholeVectors ? kernels.padded(shape.in_channels)
                         : Convolution::best_input_pitch(kernels, shape);
  }

  ConvJob(const Conv2dShape& shape, const Kernels& kernels, int threads, Arena& arena)
      : conv_{
            kernels, shape, kEpilogue, input_pitch(shape, kernels),
            choose_shard_count(threads, shape.batch,
                               static_cast<double>(shape.weight_count()) * shape.output().area())},
        method_(conv_, {}, arena),
        filters_(conv_.filter_layout(), kReadsWeights ? Method::reads(conv_) : Filters::Copies{},
                 arena),
        input_(kernels, conv_.input(), conv_.shard_count, arena),
        output_(kernels, conv_.output(), conv_.shard_count, arena),
        max_indices_(kernels, conv_.output(), 1, kPools<Op> ? conv_.shard_count : 0, arena) {}

  void operator()(const Op& op) const {
    if constexpr (requires { op.output; }) {
      forward(op);
    } else if constexpr (kReadsWeights) {
      input_gradient(op);
    } else {
      weight_gradient(op);
    }
  }

 private:
  static constexpr bool kReadsWeights = requires { &Op::weights; };

  void forward(const Op& op) const {
    filters_.load(op.weights, op.bias);
    for_each_item(conv_.shape.batch, conv_.shard_count, [&](int sample, int shard) {
      ConvImage image{input_.read(op.input, input_.get_planes(sample), shard),
                      output_.image(shard)};
      if constexpr (kPools<Op>) image.saved = max_indices_.image(shard);
      method_.run(image, filters_, shard);
      if constexpr (!kPools<Op>) {
        if (op.relu)
          conv_.kernels.activate(Activation::relu, image.output, image.output,
                                 conv_.output().size());
      }
      output_.write(op.output, output_.get_planes(sample), shard);
      if constexpr (kPools<Op>) max_indices_.write(op.argmax, output_.get_planes(sample), shard);
    });
  }

  void input_gradient(const Op& op) const {
    filters_.load(op.weights, nullptr);
    for_each_item(conv_.shape.batch, conv_.shard_count, [&](int sample, int shard) {
      ConvImage image = read_output_gradient(op, sample, shard);
      image.input_gradient = input_.image(shard);
      method_.run({&image, 1}, filters_, shard);
      input_.write(op.input_gradient, input_.get_planes(sample), shard, op.relu_output);
    });
  }

  void weight_gradient(const Op& op) const {
    parallel_for(conv_.shard_count, conv_.shard_count, [&](int shard) {
      const Range samples = part(conv_.shape.batch, conv_.shard_count, shard);
      method_.begin(shard);
      for (int sample = samples.first; sample < samples.end; ++sample) {
        ConvImage image = read_output_gradient(op, sample, shard);
        image.input = input_.read(op.input, input_.get_planes(sample), shard);
        method_.run({&image, 1}, filters_, shard);
      }
      method_.finish(shard);
    });
    const FilterLayout& layout = filters_.layout;
    layout.to_torch(method_.total({0, layout.taps() + 1}, conv_.shard_count), op.weight_gradient,
                    op.bias_gradient);
  }

  [[nodiscard]] ConvImage read_output_gradient(const Op& op, int sample, int shard) const {
    ConvImage image{.output_gradient =
                        output_.read(op.output_gradient, output_.get_planes(sample), shard)};
    if constexpr (kPools<Op>)
      image.saved = max_indices_.read(op.argmax, output_.get_planes(sample), shard);
    return image;
  }

  Convolution conv_;
  Method method_;
  Filters filters_;
  Staging input_, output_;
  ArgmaxStaging max_indices_;
};

}  // namespace flashcnn::cpu
