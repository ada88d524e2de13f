// Conv and dense layers in the fused engine.
//
// A convolution has few weights and many activations, so each shard accumulates a private gradient.
// A dense layer is the reverse: its inputs and output gradients are saved for the whole batch, and
// its weight gradient is computed one block at a time and applied immediately.
#include <algorithm>
#include <array>
#include <cmath>

#include "host/cpu/conv_choice.hpp"
#include "host/cpu/engine/node.hpp"
#include "host/cpu/skipping_dense.hpp"

namespace flashcnn::cpu {

TrainedNode::TrainedNode(const Layer& layer, const FilterLayout& layout, Filters::Copies copies,
                         bool training, Arena& arena)
    : layer_(layer), filters_(layout, copies, arena) {
  if (!training) return;
  first_moment_ = layout.take_by_tap(arena);
  second_moment_ = layout.take_by_tap(arena);
}

void TrainedNode::load(const Parameters& parameters) {
  const FilterLayout& layout = filters_.layout;
  const auto read = [&](const std::vector<float>& all, Matrix<float> by_tap) {
    if (by_tap.data == nullptr) return;
    std::fill_n(by_tap.data, layout.by_tap_size(), 0.0F);
    if (all.empty()) return;
    layout.from_torch(&all[layer_.offset], layer_.bias ? &all[layer_.bias_offset()] : nullptr,
                      by_tap);
  };
  read(parameters.weights, filters_.by_tap);
  read(parameters.first_moment, first_moment_);
  read(parameters.second_moment, second_moment_);
  filters_.refresh({0, layout.channels});
  const auto local_slice =
      std::span(parameters.weights).subspan(layer_.offset, layer_.weight_count());
  loaded_finite_ =
      std::ranges::all_of(local_slice, [](float weight) { return std::isfinite(weight); });
}

void TrainedNode::save(Parameters& parameters) const {
  const auto write = [&](Matrix<const float> by_tap, std::vector<float>& all) {
    if (all.empty()) return;
    filters_.layout.to_torch(by_tap, &all[layer_.offset],
                             layer_.bias ? &all[layer_.bias_offset()] : nullptr);
  };
  write(filters_.by_tap, parameters.weights);
  write(first_moment_, parameters.first_moment);
  write(second_moment_, parameters.second_moment);
}

void TrainedNode::apply(const UpdateRule& rule, Range rows, const float* gradient) const {
  filters_.layout.kernels.update(rule, gradient, filters_.by_tap.row(rows.first),
                                 first_moment_.row(rows.first), second_moment_.row(rows.first),
                                 rows.size() * filters_.by_tap.pitch);
}

namespace {

class ConvNode final : public TrainedNode {
 public:
  ConvNode(const Layer& layer, const Convolution& conv, ConvMethods methods, Arena& arena)
      : TrainedNode(layer, conv.filter_layout(), methods.copies, methods.backward != nullptr,
                    arena),
        output_size_(conv.output().size()),
        forward_(std::move(methods.forward)),
        backward_(std::move(methods.backward)) {}

  void forward(const NodeTensors& tensors, const Group& group) const override {
    for (int sample = 0; sample < group.count; ++sample) {
      forward_->run(image(tensors, sample), filters(), group.shard);
    }
  }

  void backward(const NodeTensors& tensors, const Group& group) const override {
    for_each_chunk({0, group.count}, ConvBackward::kMaxImages, [&](Range samples) {
      std::array<ConvImage, ConvBackward::kMaxImages> images;
      for (int i = 0; i < samples.size(); ++i) images[i] = image(tensors, samples.first + i);
      backward_->run(std::span(images).first(samples.size()), filters(), group.shard);
    });
  }

  [[nodiscard]] int best_samples() const override {
    return backward_ != nullptr ? backward_->best_images() : 1;
  }

  void begin(int shard) const override { backward_->begin(shard); }
  void finish(int shard) const override { backward_->finish(shard); }

  void update(const NodeTensors& /*tensors*/, const Update& update, int shard) const override {
    const Range rows = part(trained_rows(), update.shard_count, shard);
    apply(update.rule, rows, backward_->total(rows, update.active_shard_count).row(rows.first));
  }

  void refresh(int shard, int shard_count) const override {
    filters().refresh(part(filters().layout.channels, shard_count, shard, kLineFloats));
  }
  [[nodiscard]] bool needs_refresh() const override {
    return filters().copies.by_filter || filters().copies.winograd;
  }

 private:
  [[nodiscard]] ConvImage image(const NodeTensors& tensors, int sample) const {
    float* output = tensors.output.row(sample);
    return {tensors.input.row(sample),
            output,
            output + output_size_,
            tensors.output_gradient.row(sample),
            tensors.input_gradient.row(sample),
            tensors.foreground_mask.row(sample)};
  }

  int output_size_;
  std::unique_ptr<ConvForward> forward_;
  std::unique_ptr<ConvBackward> backward_;
};

class DenseNode final : public TrainedNode {
 public:
  DenseNode(const Layer& layer, const Dense& dense, bool relu, NodeConfig config, Arena& arena)
      : TrainedNode(layer, dense.layout(), {.by_filter = config.passes_gradient}, config.batch > 0,
                    arena),
        dense_(dense),
        skipping_(dense, {config.shard_count, config.group, config.batch},
                  Arena::private_pitch(dense.layout().kernels.padded(layer.output.channels)),
                  arena),
        relu_(relu) {
    if (config.batch > 0) {
      blocks_ = arena.scratch_rows(config.shard_count, Dense::kBlock * dense.layout().tap_pitch());
    }
  }

  void forward(const NodeTensors& tensors, const Group& group) const override {
    // Zero times a non-finite weight is NaN. Training that produces such a weight fails anyway.
    if (!loaded_finite()) {
      return dense_.forward(tensors.input, group.count, filters(), relu_, tensors.output);
    }
    skipping_.forward(tensors.input, group.count, filters(), relu_, tensors.output, group.shard);
  }

  void backward(const NodeTensors& tensors, const Group& group) const override {
    const FilterLayout& layout = dense_.layout();
    for (int sample = 0; relu_ && sample < group.count; ++sample) {
      float* gradient = tensors.output_gradient.row(sample);
      layout.kernels.activation_gradient(Activation::relu, tensors.output.row(sample), gradient,
                                         gradient, layout.filters);
    }
    if (tensors.input_gradient.data == nullptr) return;
    skipping_.input_gradient(tensors.output_gradient, group.count, filters().by_filter,
                             tensors.input_gradient, group.shard);
  }

  void update(const NodeTensors& tensors, const Update& update, int shard) const override {
    const FilterLayout& layout = dense_.layout();
    const Matrix<float> gradient{blocks_.row(shard), layout.tap_pitch()};
    const Range local_slice = part(trained_rows(), update.shard_count, shard, kLineFloats);
    for (int first = local_slice.first; first < local_slice.end; first += Dense::kBlock) {
      const Range rows{first, std::min(first + Dense::kBlock, local_slice.end)};
      skipping_.weight_gradient(tensors.input, tensors.output_gradient, update.samples, rows,
                                gradient, shard);
      apply(update.rule, rows, gradient.data);
      filters().refresh({first, std::min(rows.end, layout.taps())});
    }
  }

 private:
  Dense dense_;
  SkippingDense skipping_;
  bool relu_;
  Matrix<float> blocks_;
};

}  // namespace

std::unique_ptr<TrainedNode> make_conv_node(const Layer& layer, const Convolution& conv,
                                            const ReceptiveFields& fields,
                                            double output_gradient_density, NodeConfig config,
                                            Arena& arena) {
  std::optional<BackwardLoad> load;
  if (config.batch > 0) {
    load = {config.passes_gradient, output_gradient_density * conv.epilogue.gradient_density(),
            ceil_div(config.batch, config.shard_count)};
  }
  return std::make_unique<ConvNode>(layer, conv, fastest_methods(conv, fields, load, arena), arena);
}

std::unique_ptr<TrainedNode> make_dense_node(const Kernels& kernels, const Layer& layer, bool relu,
                                             std::ptrdiff_t input_pitch, NodeConfig config,
                                             Arena& arena) {
  const Dense dense(kernels, layer.dense(config.batch), input_pitch, arena);
  return std::make_unique<DenseNode>(layer, dense, relu, config, arena);
}

}  // namespace flashcnn::cpu
