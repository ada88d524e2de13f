// The nodes that have no weights.
#include "host/cpu/engine/node.hpp"

namespace flashcnn::cpu {
namespace {

struct BatchPosition {
  const Batch* batch;  // Null in inference.
  int index;
};

// A node from two functions of one sample: `forward(input, output, batch_index)` and
// `backward(output, its gradient, the input's gradient, batch_index)`.
template <class Forward, class Backward>
class SampleNode final : public Node {
 public:
  SampleNode(Forward one_forward, Backward one_backward)
      : forward_(one_forward), backward_(one_backward) {}

  void forward(const NodeTensors& tensors, const Group& group) const override {
    for (int i = 0; i < group.count; ++i) {
      forward_(tensors.input.row(i), tensors.output.row(i),
               BatchPosition{group.batch, group.first_batch_index + i});
    }
  }

  void backward(const NodeTensors& tensors, const Group& group) const override {
    for (int i = 0; i < group.count; ++i) {
      backward_(tensors.output.row(i), tensors.output_gradient.row(i),
                tensors.input_gradient.row(i),
                BatchPosition{group.batch, group.first_batch_index + i});
    }
  }

 private:
  Forward forward_;
  Backward backward_;
};

template <class Forward, class Backward>
std::unique_ptr<Node> make_node(Forward forward, Backward backward) {
  return std::make_unique<SampleNode<Forward, Backward>>(forward, backward);
}

}  // namespace

std::unique_ptr<Node> make_pool_node(const Kernels& kernels, const Layer& layer) {
  const Pool2dShape shape = layer.pool(1);
  const Layout layout = Layout::padded(kernels, layer.output);
  const bool max = layer.kind == LayerKind::maxpool;
  return make_node(
      [=, &kernels](const float* input, float* output, BatchPosition) {
        kernels.pool(shape, layout.pitch, input, output, max ? output + layout.size() : nullptr);
      },
      [=, &kernels](const float* output, const float* gradient, float* result, BatchPosition) {
        kernels.pool_gradient(shape, layout.pitch, gradient, max ? output + layout.size() : nullptr,
                              result);
      });
}

std::unique_ptr<Node> make_activation_node(const Kernels& kernels, Activation function, int size) {
  return make_node(
      [=, &kernels](const float* input, float* output, BatchPosition) {
        kernels.activate(function, input, output, size);
      },
      [=, &kernels](const float* output, const float* gradient, float* result, BatchPosition) {
        kernels.activation_gradient(function, output, gradient, result, size);
      });
}

std::unique_ptr<Node> make_dropout_node(const Kernels& kernels, Layout layout, float rate,
                                        int layer) {
  const auto drop = [=, &kernels](const float* input, float* output, BatchPosition batch_index) {
    if (batch_index.batch != nullptr) {
      kernels.dropout(DropoutMask(batch_index.batch->dropout_key, layer, batch_index.index, rate),
                      input, output, layout.pixels(), layout.pitch);
    } else if (output != input) {
      std::copy_n(input, layout.size(), output);
    }
  };
  return make_node(drop, [=](const float* /*output*/, const float* gradient, float* result,
                             BatchPosition batch_index) { drop(gradient, result, batch_index); });
}

std::unique_ptr<Node> make_reorder_node(const Kernels& kernels, Layout layout, bool to_planes) {
  const auto there = to_planes ? &Layout::to_planes : &Layout::from_planes;
  const auto back = to_planes ? &Layout::from_planes : &Layout::to_planes;
  return make_node([=, &kernels](const float* input, float* output,
                                 BatchPosition) { (layout.*there)(kernels, input, output); },
                   [=, &kernels](const float* /*output*/, const float* gradient, float* result,
                                 BatchPosition) { (layout.*back)(kernels, gradient, result); });
}

}  // namespace flashcnn::cpu
