#include "host/cpu/engine/node_sequence.hpp"

#include <algorithm>

#include "host/cpu/engine/segments.hpp"

namespace flashcnn::cpu {

// Builds the nodes from the segments, and inserts a reorder node wherever adjacent layouts differ.
class NodeSequence::Builder {
 public:
  Builder(NodeSequence& sequence, const Kernels& kernels, ImageShape input, Arena& arena)
      : sequence_(sequence),
        kernels_(kernels),
        arena_(arena),
        sample_(input),
        layout_(Layout::planar(kernels, input)) {
    add_edge(0);
    widen(buffers().values, BufferScope::group);
  }

  void add(const Segment& segment) {
    const Stage& stage = segment.stage;
    const Layer& head = stage.head;
    const bool dense_relu = head.kind == LayerKind::dense && stage.activation == Activation::relu;
    if (head.kind == LayerKind::conv) add_conv(segment);
    if (head.kind == LayerKind::dense) add_dense(head, dense_relu);
    if (stage.pools_alone()) {
      reorder(Layout::padded(kernels_, head.input));
      layout_ = Layout::padded(kernels_, head.output);
      add_step(make_pool_node(kernels_, head), head.kind == LayerKind::maxpool ? 1 : 0);
    }

    // A dense layer's backward pass needs at most the signs of its output, which dropout keeps.
    bool in_place = stage.has_head() && !segment.epilogue.reads_output();
    if (stage.activation != Activation::none && !dense_relu) {
      add_elementwise(make_activation_node(kernels_, stage.activation, layout_.size()), in_place);
      save_for_backward();
      in_place = stage.activation == Activation::relu;
    }
    if (stage.dropout != 0 && training()) {
      add_elementwise(make_dropout_node(kernels_, layout_, stage.dropout, stage.dropout_layer),
                      in_place);
    }
  }

  void finish() {
    reorder(Layout::planar(kernels_, layout_.shape));
    widen(buffers().values, BufferScope::group);
    if (has_gradient_) widen(buffers().gradients, BufferScope::group);

    const Capacity& capacity = sequence_.capacity_;
    const std::size_t groups = static_cast<std::size_t>(capacity.shard_count) * capacity.group;
    if (sequence_.mask_builder_)
      sequence_.foreground_masks_ =
          arena_.private_rows<std::uint32_t>(groups, sequence_.mask_builder_->words());
    for (EdgeBuffers& each : sequence_.edge_buffers_) {
      for (Array* array : {&each.values, &each.gradients}) {
        if (array->scope == BufferScope::none) continue;
        // In inference, a batch-scoped buffer has the size of a group-scoped one.
        const std::size_t count =
            array->scope == BufferScope::micro_batch
                ? static_cast<std::size_t>(capacity.shard_count) * sequence_.micro_batch_size_
            : array->scope == BufferScope::group ? groups
                                                 : std::max<std::size_t>(groups, capacity.batch);
        array->rows = arena_.private_rows(count, array->size);
      }
    }
  }

 private:
  [[nodiscard]] bool training() const { return sequence_.capacity_.batch > 0; }
  [[nodiscard]] NodeConfig config() const {
    return {sequence_.capacity_.shard_count, sequence_.capacity_.group, sequence_.capacity_.batch,
            has_gradient_};
  }
  EdgeBuffers& buffers() { return sequence_.edge_buffers_.back(); }
  static void widen(Array& array, BufferScope scope) { array.scope = std::max(array.scope, scope); }

  // Marks the last edge as read by the backward pass, after the whole group's forward pass.
  void save_for_backward() {
    if (training()) widen(buffers().values, BufferScope::group);
  }

  void add_conv(const Segment& segment) {
    const Layer& head = segment.stage.head;
    const int pitch = has_gradient_ || layout_.shape == head.input
                          ? kernels_.padded(head.input.channels)
                          : Convolution::best_input_pitch(kernels_, head.conv(1));
    const Convolution conv{kernels_, head.conv(1), segment.epilogue, pitch,
                           sequence_.capacity_.shard_count};
    reorder(conv.input());
    save_for_backward();
    layout_ = conv.output();
    if (segment.fields.known() && !sequence_.mask_builder_)
      sequence_.mask_builder_.emplace(kernels_, sample_, arena_);
    add_trained(make_conv_node(head, conv, segment.fields, segment.output_gradient_density,
                               config(), arena_),
                conv.epilogue.saved_row_count());
    if (conv.epilogue.reads_output()) save_for_backward();
  }

  void add_dense(const Layer& head, bool relu) {
    reorder(Layout::planar(kernels_, head.input));
    is_before_dense_ = false;
    widen(buffers().values, training() ? BufferScope::batch : BufferScope::group);
    if (has_gradient_) widen(buffers().gradients, BufferScope::group);
    layout_ = Layout::planar(kernels_, head.output);
    add_trained(make_dense_node(kernels_, head, relu, Arena::private_pitch(buffers().values.size),
                                config(), arena_),
                0);
    if (training()) widen(buffers().gradients, BufferScope::batch);
  }

  void reorder(Layout target_layout) {
    if (layout_.shape == target_layout.shape && layout_.pitch == target_layout.pitch) return;
    if (const Layout from = layout_; !from.is_planar()) {
      layout_ = Layout::planar(kernels_, from.shape);
      add_step(make_reorder_node(kernels_, from, true), 0);
    }
    layout_ = target_layout;
    if (!target_layout.is_planar()) add_step(make_reorder_node(kernels_, target_layout, false), 0);
  }

  void add_trained(std::unique_ptr<TrainedNode> node, int saved_row_count) {
    if (!has_gradient_) sequence_.first_trained_ = sequence_.steps_.size();
    has_gradient_ = training();
    TrainedNode* trained = node.get();
    sequence_.micro_batch_size_ =
        std::clamp(trained->best_samples(), sequence_.micro_batch_size_, sequence_.capacity_.group);
    add_step(std::move(node), saved_row_count);
    sequence_.steps_.back().trained = trained;
  }

  void add_step(std::unique_ptr<Node> node, int saved_row_count) {
    const std::size_t input = sequence_.edge_buffers_.size() - 1;
    add_edge(saved_row_count);
    append({std::move(node), nullptr, input, input + 1});
  }

  void add_elementwise(std::unique_ptr<Node> node, bool in_place) {
    if (!in_place) return add_step(std::move(node), 0);
    const std::size_t last = sequence_.edge_buffers_.size() - 1;
    append({std::move(node), nullptr, last, last});
  }

  void append(Step step) {
    sequence_.steps_.push_back(std::move(step));
    arena_.reuse_scratch();
    if (is_before_dense_) ++sequence_.conv_step_count_;
  }

  void add_edge(int saved_row_count) {
    const BufferScope passing = is_before_dense_ ? BufferScope::micro_batch : BufferScope::group;
    sequence_.edge_buffers_.push_back(
        {.values = {check_int_range(std::int64_t{1 + saved_row_count} * layout_.size()), passing},
         .gradients = {layout_.size(), has_gradient_ ? passing : BufferScope::none}});
    if (saved_row_count > 0) save_for_backward();
  }

  NodeSequence& sequence_;
  const Kernels& kernels_;
  Arena& arena_;
  ImageShape sample_;
  Layout layout_;  // Of the last edge.
  bool is_before_dense_ = true;
  bool has_gradient_ = false;  // Whether the last edge needs one.
};

NodeSequence::NodeSequence(const Kernels& kernels, const Model& model, Capacity capacity,
                           Arena& arena)
    : capacity_(capacity) {
  Builder builder(*this, kernels, model.input(), arena);
  for (const Segment& segment : build_segments(model)) builder.add(segment);
  builder.finish();
}

Matrix<float> NodeSequence::rows(const Array& array, const Group& group, int index) const {
  if (array.scope == BufferScope::none) return {};
  if (array.scope == BufferScope::micro_batch)
    return array.rows.from(group.shard * micro_batch_size_);
  const bool by_batch_index = array.scope == BufferScope::batch && group.batch != nullptr;
  return array.rows.from(
      (by_batch_index ? group.first_batch_index : group.shard * capacity_.group) + index);
}

NodeTensors NodeSequence::tensors(const Step& step, const Group& group, int index) const {
  const EdgeBuffers& input = edge_buffers_[step.input];
  const EdgeBuffers& output = edge_buffers_[step.output];
  return {rows(input.values, group, index), rows(output.values, group, index),
          rows(input.gradients, group, index), rows(output.gradients, group, index),
          foreground_masks_.from(group.shard * capacity_.group + index)};
}

Matrix<float> NodeSequence::inputs(const Group& group) const {
  return rows(edge_buffers_.front().values, group);
}

Matrix<float> NodeSequence::scores(const Group& group) const {
  return rows(edge_buffers_.back().values, group);
}

Matrix<float> NodeSequence::score_gradients(const Group& group) const {
  return rows(edge_buffers_.back().gradients, group);
}

void NodeSequence::forward(const Group& group) const {
  for (int index = 0; index < group.count; ++index) {
    if (mask_builder_)
      mask_builder_->map(inputs(group).row(index),
                         foreground_masks_.row(group.shard * capacity_.group + index));
    for (std::size_t i = 0; i < conv_step_count_; ++i) {
      steps_[i].node->forward(tensors(steps_[i], group, index), group.only({index, index + 1}));
    }
  }
  for (std::size_t i = conv_step_count_; i < steps_.size(); ++i) {
    steps_[i].node->forward(tensors(steps_[i], group), group);
  }
}

void NodeSequence::backward(const Group& group) const {
  for (std::size_t i = steps_.size(); i-- > std::max(conv_step_count_, first_trained_);) {
    steps_[i].node->backward(tensors(steps_[i], group), group);
  }
  // The last sample of the forward pass is the most likely to still be in the cache.
  const int micro_batches = ceil_div(group.count, micro_batch_size_);
  for (int index = micro_batches; index-- > 0;) {
    const Range range = part(group.count, micro_batches, index);
    for (std::size_t i = conv_step_count_; i-- > first_trained_;) {
      steps_[i].node->backward(tensors(steps_[i], group, range.first), group.only(range));
    }
  }
}

void NodeSequence::update(const Update& update, int shard) const {
  const Group whole{.shard = 0, .first_batch_index = 0, .count = update.samples, .batch = nullptr};
  for (const Step& step : steps_) {
    if (step.trained != nullptr) step.trained->update(tensors(step, whole), update, shard);
  }
}

}  // namespace flashcnn::cpu
