// The nodes of the fused engine's sequence.
#pragma once

#include <memory>

#include <flashcnn/layer.hpp>

#include "host/core/engine.hpp"
#include "host/cpu/conv.hpp"

namespace flashcnn::cpu {

// The consecutive samples that one shard is processing.
struct Group {
  int shard;
  int first_batch_index;  // In the batch.
  int count;
  const Batch* batch;  // Null in inference.

  [[nodiscard]] Group only(Range range) const {
    return {shard, first_batch_index + range.first, range.size(), batch};
  }
};

// A row per sample. A node that works in place has the same rows on both sides.
struct NodeTensors {
  Matrix<float> input, output;
  Matrix<float> input_gradient, output_gradient;  // The input's is null if nothing needs it.
  Matrix<std::uint32_t> foreground_mask;          // Of the sample itself.
};

class Node {
 public:
  virtual ~Node() = default;

  virtual void forward(const NodeTensors& tensors, const Group& group) const = 0;
  // May overwrite the output's gradient.
  virtual void backward(const NodeTensors& tensors, const Group& group) const = 0;
};

// One step's optimizer update, of which every shard applies a slice.
struct Update {
  UpdateRule rule;
  int samples;
  int active_shard_count;  // The shards that had samples.
  int shard_count;
};

// A conv or dense layer, with its weights and the optimizer's state.
class TrainedNode : public Node {
 public:
  void load(const Parameters& parameters);
  void save(Parameters& parameters) const;

  // The preferred number of samples per call of `backward`, before the first dense layer.
  [[nodiscard]] virtual int best_samples() const { return 1; }

  // Before and after a shard's samples in each step.
  virtual void begin(int /*shard*/) const {}
  virtual void finish(int /*shard*/) const {}
  // When every shard has finished. `tensors` start at the batch's first sample.
  virtual void update(const NodeTensors& tensors, const Update& update, int shard) const = 0;
  // When every shard has updated, if `needs_refresh`.
  virtual void refresh(int /*shard*/, int /*shard_count*/) const {}
  [[nodiscard]] virtual bool needs_refresh() const { return false; }

 protected:
  TrainedNode(const Layer& layer, const FilterLayout& layout, Filters::Copies copies, bool training,
              Arena& arena);

  [[nodiscard]] const Filters& filters() const { return filters_; }
  [[nodiscard]] bool loaded_finite() const { return loaded_finite_; }
  // By tap: without a bias, the last row stays zero.
  [[nodiscard]] int trained_rows() const { return filters_.layout.taps() + (layer_.bias ? 1 : 0); }
  void apply(const UpdateRule& rule, Range rows, const float* gradient) const;

 private:
  Layer layer_;
  Filters filters_;
  Matrix<float> first_moment_, second_moment_;
  bool loaded_finite_ = true;
};

// The configuration that a node is constructed for.
struct NodeConfig {
  int shard_count;
  int group;
  int batch;  // 0 for inference alone.
  bool passes_gradient;
};

// The output of a convolution or of max pooling is followed by what it saves for the backward pass.
// `output_gradient_density` is the expected fraction of nonzeros in the output gradient.
std::unique_ptr<TrainedNode> make_conv_node(const Layer& layer, const Convolution& conv,
                                            const ReceptiveFields& fields,
                                            double output_gradient_density, NodeConfig config,
                                            Arena& arena);
std::unique_ptr<TrainedNode> make_dense_node(const Kernels& kernels, const Layer& layer, bool relu,
                                             std::ptrdiff_t input_pitch, NodeConfig config,
                                             Arena& arena);
std::unique_ptr<Node> make_pool_node(const Kernels& kernels, const Layer& layer);
std::unique_ptr<Node> make_activation_node(const Kernels& kernels, Activation function, int size);
std::unique_ptr<Node> make_dropout_node(const Kernels& kernels, Layout layout, float rate,
                                        int layer);
// From planes to `layout`, or the reverse.
std::unique_ptr<Node> make_reorder_node(const Kernels& kernels, Layout layout, bool to_planes);

}  // namespace flashcnn::cpu
