// A model as a sequence of planned ops, with the buffers between them, on any device.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <flashcnn/plan.hpp>
#include <flashcnn/tensor.hpp>

#include "common/stage.hpp"
#include "host/core/engine.hpp"

namespace flashcnn {

// A planned op, bound to its arguments.
struct Call {
  std::function<void(void* scratch, Stream)> run;
  std::size_t scratch_bytes = 0;
  bool leaf = false;  // No later call depends on it, so it may run beside them.
};

struct Program {
  std::vector<Call> calls;
  const float* scores = nullptr;  // [batch, outputs], once the calls have run.

  [[nodiscard]] std::size_t scratch_bytes() const;
};

class LayerStack {
 public:
  // Holds at least a training batch, and as many samples as inference usefully takes at once.
  LayerStack(const Workload& workload, Device device, Precision precision);

  // From `inputs` to the scores. `batch` is at most `capacity()`.
  [[nodiscard]] Program inference(int batch) const;
  // From `inputs`, `labels` or `targets`, and `dropout_key` to `losses` and `gradients`.
  [[nodiscard]] Program training(int batch) const;

  [[nodiscard]] int capacity() const { return capacity_; }
  void load(const Parameters& parameters);
  [[nodiscard]] Parameters save() const;

  Tensor<float> weights, gradients, first_moment, second_moment;
  Tensor<float> inputs, targets, losses;
  Tensor<std::int32_t> labels;
  Tensor<std::uint32_t> dropout_key;

 private:
  struct Node {
    Stage stage;
    Tensor<float> activated{};  // The stage's output before dropout.
    Tensor<float> dropped{};
    Tensor<std::uint8_t> argmax{};
    Tensor<float> own_gradient{};
    // With respect to the stage's output. A stage without a head works in place on its input's.
    float* gradient = nullptr;
  };
  class Builder;

  Device device_;
  Precision precision_;
  LossShape loss_;
  int capacity_;
  std::vector<Node> nodes_;
};

}  // namespace flashcnn
