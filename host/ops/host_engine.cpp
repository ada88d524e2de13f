#include "host/ops/host_engine.hpp"

#include <algorithm>

#include "common/loss.hpp"
#include "common/optimizer.hpp"
#include "host/ops/layer_stack.hpp"

namespace flashcnn {
namespace {

class HostEngine final : public Engine {
 public:
  HostEngine(const Workload& workload, const Device& device)
      : device_(device), loss_(workload.loss()), stack_(workload, device, Precision::fp32) {
    if (!workload.training) return;
    full_step_ = stack_.training(workload.training->full_batch());
    last_step_ = stack_.training(workload.training->last_batch());
    scratch_ = {device_, std::max({full_step_.scratch_bytes(), last_step_.scratch_bytes(),
                                   stack_.inference(stack_.capacity()).scratch_bytes()})};
  }

  void load(const Parameters& parameters) override { stack_.load(parameters); }
  [[nodiscard]] Parameters save() const override { return stack_.save(); }

  void train(const SampleArrays& samples, const StepSchedule& step_schedule,
             std::int64_t first_step, int steps, MetricAccumulator& metrics) override {
    for (std::int64_t step = first_step; step < first_step + steps; ++step) {
      const Batch batch = step_schedule.batch(step);
      const Program& program = batch.size == loss_.batch ? full_step_ : last_step_;
      gather_inputs(samples, batch);
      gather_truth(samples, batch);
      stack_.dropout_key.data()[0] = batch.dropout_key;
      run(program);
      add_to(metrics, program.scores, batch.size);
      update(update_rule(step_schedule, step));
    }
  }

  void infer(const SampleArrays& samples, std::span<float> scores) override {
    for (int first = 0; first < samples.count; first += stack_.capacity()) {
      const int size = std::min(stack_.capacity(), samples.count - first);
      const Program program = stack_.inference(size);
      gather_inputs(samples, {.first = first, .size = size});
      run(program);
      std::copy_n(program.scores, size * loss_.outputs,
                  &scores[static_cast<std::size_t>(first) * loss_.outputs]);
    }
  }

 private:
  void gather_inputs(const SampleArrays& samples, const Batch& batch) const {
    const ImageShape shape = samples.shape;
    float* input = stack_.inputs.data();
    for (int slot = 0; slot < batch.size; ++slot) {
      const int sample = batch.sample(slot);
      const Extent shift = batch.shift(slot);
      for (int row = 0; row < shape.channels * shape.rows; ++row) {
        for (int x = 0; x < shape.columns; ++x) {
          *input++ = samples.shifted(sample, shift, row / shape.rows, row % shape.rows, x);
        }
      }
    }
  }

  void gather_truth(const SampleArrays& samples, const Batch& batch) const {
    for (int slot = 0; slot < batch.size; ++slot) {
      const Truth truth =
          Truth::of(samples.labels, samples.targets, loss_.outputs, batch.sample(slot));
      if (truth.targets == nullptr) {
        stack_.labels.data()[slot] = truth.label;
      } else {
        std::copy_n(truth.targets, loss_.outputs, &stack_.targets.data()[slot * loss_.outputs]);
      }
    }
  }

  void run(const Program& program) {
    if (scratch_.size() < program.scratch_bytes()) scratch_ = {device_, program.scratch_bytes()};
    for (const Call& call : program.calls) call.run(scratch_.data(), nullptr);
  }

  void add_to(MetricAccumulator& metrics, const float* scores, int size) const {
    const std::int32_t* labels = stack_.labels.data();
    for (int slot = 0; slot < size; ++slot, scores += loss_.outputs) {
      metrics.loss_sum += stack_.losses.data()[slot];
      if (labels != nullptr && predicted_class(scores, loss_.outputs, loss_.loss) != labels[slot]) {
        ++metrics.mistakes;
      }
    }
  }

  void update(const UpdateRule& rule) const {
    for (std::size_t i = 0; i < stack_.weights.size(); ++i) {
      rule.apply(stack_.gradients.data()[i], stack_.weights.data()[i],
                 stack_.first_moment.data()[i], stack_.second_moment.data()[i]);
    }
  }

  Device device_;
  LossShape loss_;
  LayerStack stack_;
  Program full_step_, last_step_;
  Buffer scratch_;
};

}  // namespace

std::unique_ptr<Engine> make_host_engine(const Workload& workload, const Device& device) {
  return std::make_unique<HostEngine>(workload, device);
}

}  // namespace flashcnn
