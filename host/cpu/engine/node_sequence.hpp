// A model as a sequence of nodes, with the buffers between them.
//
// The layers before the first dense layer process one sample at a time, or a micro-batch in the
// backward pass, so that their activations stay in the cache. The other layers process a group, so
// that their weights are read once for many samples.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/cpu/engine/node.hpp"

namespace flashcnn::cpu {

class NodeSequence {
 public:
  struct Capacity {
    int shard_count;
    int group;  // Samples.
    int batch;  // 0 for inference alone.
  };

  NodeSequence(const Kernels& kernels, const Model& model, Capacity capacity, Arena& arena);

  // In PyTorch's order, with a row for each sample of the group.
  [[nodiscard]] Matrix<float> inputs(const Group& group) const;
  [[nodiscard]] Matrix<float> scores(const Group& group) const;
  [[nodiscard]] Matrix<float> score_gradients(const Group& group) const;

  void forward(const Group& group) const;
  void backward(const Group& group) const;
  void update(const Update& update, int shard) const;

  template <class Visit>
  void for_each_trained(Visit visit) const {
    for (const Step& step : steps_) {
      if (step.trained != nullptr) visit(*step.trained);
    }
  }

 private:
  // How many samples a buffer holds: a micro-batch or a group per shard, or the whole batch.
  enum class BufferScope : std::uint8_t { none, micro_batch, group, batch };

  struct Array {
    int size = 0;
    BufferScope scope = BufferScope::none;
    Matrix<float> rows{};
  };
  struct EdgeBuffers {
    Array values, gradients;
  };
  struct Step {
    std::unique_ptr<Node> node;
    TrainedNode* trained;       // The same node, if it is one.
    std::size_t input, output;  // Edge indices.
  };
  class Builder;

  // From sample `index` of the group on.
  [[nodiscard]] Matrix<float> rows(const Array& array, const Group& group, int index = 0) const;
  [[nodiscard]] NodeTensors tensors(const Step& step, const Group& group, int index = 0) const;

  Capacity capacity_;
  std::vector<EdgeBuffers> edge_buffers_;
  std::vector<Step> steps_;
  std::optional<ForegroundMaskBuilder> mask_builder_;  // If a convolution skips the background.
  Matrix<std::uint32_t> foreground_masks_;             // For each sample of each group.
  int micro_batch_size_ = 1;
  std::size_t conv_step_count_ = 0;  // The steps before the first dense layer.
  std::size_t first_trained_ = 0;    // The backward pass stops at this step.
};

}  // namespace flashcnn::cpu
