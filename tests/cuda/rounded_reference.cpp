#include "tests/cuda/rounded_reference.hpp"

#include <bit>
#include <numeric>

#include "common/loss.hpp"
#include "common/optimizer.hpp"
#include "common/stage.hpp"
#include "host/core/engine.hpp"
#include "host/reference/ops.hpp"

namespace flashcnn::testing {
namespace {

using reference::run;
using Numbers = std::vector<float>;

Numbers rounded(Numbers values) {
  for (float& value : values) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    value = std::bit_cast<float>((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000);
  }
  return values;
}

// One batch, forward and back, a stage at a time. Without a dropout key, it is inference.
class Pass {
 public:
  Pass(const Model& model, const Numbers& weights, const SampleArrays& samples, const Batch& batch,
       const std::uint32_t* dropout_key)
      : weights_(rounded(weights)), size_(batch.size), key_(dropout_key) {
    const ImageShape shape = samples.shape;
    for (int i = 0; i < size_ * shape.size(); ++i) {
      const int slot = i / shape.size();
      scores.push_back(samples.shifted(batch.sample(slot), batch.shift(slot),
                                       i / shape.extent().area() % shape.channels,
                                       i / shape.columns % shape.rows, i % shape.columns));
    }
    const auto count = static_cast<int>(model.layers().size());
    for (int first = 0; first < count; first = nodes_.back().stage.end) {
      nodes_.push_back({stage_at(model.layers().data(), count, first), rounded(scores)});
      scores = forward(nodes_.back());
    }
  }

  Numbers weight_gradient(Numbers gradient, int shard_size) const {
    Numbers result(weights_.size());
    Numbers output = rounded(scores);
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); output = node++->input) {
      gradient = backward(*node, gate(node->stage, output, gradient), shard_size, result);
    }
    return result;
  }

  Numbers scores;

 private:
  struct Node {
    Stage stage;
    Numbers input;
    std::vector<std::uint8_t> argmax{};
  };

  void drop(const Stage& stage, Numbers& values) const {
    if (key_ == nullptr) return;
    run({size_, stage.output.size(), stage.dropout, stage.dropout_layer},
        Dropout{values.data(), key_, values.data()});
  }

  Numbers forward(Node& node) const {
    const Layer& head = node.stage.head;
    Numbers output = node.stage.has_head() ? Numbers(size_ * node.stage.output.size()) : node.input;
    node.argmax.resize(2 * output.size());
    const float* x = node.input.data();
    const float* w = weights_.data() + head.offset;
    const float* bias = head.bias ? &weights_[head.bias_offset()] : nullptr;
    if (node.stage.pooled) {
      run(head.conv(size_), ConvPoolForward{x, w, bias, output.data(), node.argmax.data()});
    } else if (head.has_weights()) {
      run(head.conv(size_), Conv2dForward{x, w, bias, output.data()});
    } else if (head.kind == LayerKind::maxpool) {
      run(head.pool(size_), MaxPoolForward{x, output.data(), node.argmax.data()});
    } else if (head.kind == LayerKind::avgpool) {
      run(head.pool(size_), AvgPoolForward{x, output.data()});
    }
    for (float& value : output) value = activate(node.stage.activation, value);
    drop(node.stage, output);
    return output;
  }

  Numbers gate(const Stage& stage, const Numbers& output, Numbers gradient) const {
    drop(stage, gradient);
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      gradient[i] =
          activation_gradient(stage.activation, output[i] * (1 - stage.dropout), gradient[i]);
    }
    return rounded(gradient);
  }

  // Each block rounds its shard's gradient of a convolution. A dense layer's is summed at once.
  void add_weight_gradient(const Node& node, const Numbers& gradient, int shard_size,
                           Numbers& total) const {
    const Layer& layer = node.stage.head;
    const bool is_sharded = layer.kind == LayerKind::conv;
    if (!is_sharded) shard_size = size_;
    for (int first = 0; first < size_; first += shard_size) {
      const Conv2dShape shape = layer.conv(std::min(shard_size, size_ - first));
      const float* x = &node.input[first * layer.input.size()];
      const int output = first * node.stage.output.size();
      Numbers partial(layer.parameter_count());
      float* db = layer.bias ? &partial[layer.weight_count()] : nullptr;
      if (node.stage.pooled) {
        run(shape,
            ConvPoolWeightGradient{x, &gradient[output], &node.argmax[output], partial.data(), db});
      } else {
        run(shape, Conv2dWeightGradient{x, &gradient[output], partial.data(), db});
      }
      if (is_sharded) partial = rounded(partial);
      for (std::size_t i = 0; i < partial.size(); ++i) total[layer.offset + i] += partial[i];
    }
  }

  Numbers backward(const Node& node, const Numbers& gradient, int shard_size,
                   Numbers& weight_gradient) const {
    const Layer& head = node.stage.head;
    Numbers dx = node.stage.has_head() ? Numbers(node.input.size()) : gradient;
    const float* dy = gradient.data();
    const float* w = weights_.data() + head.offset;
    const std::uint8_t* argmax = node.argmax.data();
    if (head.has_weights()) add_weight_gradient(node, gradient, shard_size, weight_gradient);
    if (node.stage.pooled) {
      run(head.conv(size_), ConvPoolInputGradient{dy, argmax, w, dx.data()});
    } else if (head.has_weights()) {
      run(head.conv(size_), Conv2dInputGradient{dy, w, dx.data()});
    } else if (head.kind == LayerKind::maxpool) {
      run(head.pool(size_), MaxPoolBackward{dy, argmax, dx.data()});
    } else if (head.kind == LayerKind::avgpool) {
      run(head.pool(size_), AvgPoolBackward{dy, dx.data()});
    }
    return dx;
  }

  Numbers weights_;
  int size_;
  const std::uint32_t* key_;
  std::vector<Node> nodes_;
};

// Returns the sum of the batch's losses.
double take_step(const Samples& train, const StepSchedule& step_schedule, int block_count,
                 Checkpoint& run_so_far) {
  TrainingState& state = *run_so_far.state;
  const Batch batch = step_schedule.batch(state.step);
  const Pass pass(run_so_far.model, run_so_far.weights, host_arrays(train), batch,
                  &batch.dropout_key);

  std::vector<int> chosen(batch.size);
  for (int slot = 0; slot < batch.size; ++slot) chosen[slot] = batch.sample(slot);
  const Samples truth = train.select(chosen);
  Numbers losses(batch.size);
  Numbers score_gradient(pass.scores.size());
  run({batch.size, run_so_far.model.outputs(), step_schedule.recipe.loss,
       static_cast<float>(step_schedule.recipe.label_smoothing)},
      LossAndGradient{pass.scores.data(), host_arrays(truth).labels, host_arrays(truth).targets,
                      losses.data(), score_gradient.data()});

  const Numbers gradient =
      pass.weight_gradient(score_gradient, ceil_div(step_schedule.full_batch(), block_count));
  const UpdateRule rule = update_rule(step_schedule, state.step++);
  state.second_moment.resize(gradient.size());
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    rule.apply(gradient[i], run_so_far.weights[i], state.first_moment[i], state.second_moment[i]);
  }
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

}  // namespace

Outcome run_rounded(const TrainingCase& run, int block_count) {
  Checkpoint checkpoint = run.trainer({Device::reference()}).checkpoint();
  const Numbers initial = checkpoint.weights;
  const StepSchedule step_schedule{run.recipe, run.data.train.count()};
  for (int epoch = 1; epoch <= run.recipe.epochs; ++epoch) {
    double loss = 0;
    for (int i = 0; i < step_schedule.steps_per_epoch(); ++i)
      loss += take_step(run.data.train, step_schedule, block_count, checkpoint);
    checkpoint.history.push_back({epoch, {step_schedule.samples, loss / step_schedule.samples}});
  }
  const Pass test(checkpoint.model, checkpoint.weights, host_arrays(run.data.test),
                  {.size = run.data.test.count()}, nullptr);
  return {initial, checkpoint, {checkpoint.model.outputs(), run.recipe.loss, test.scores}};
}

}  // namespace flashcnn::testing
