// The CPU's fused engine. A step has up to three phases. Each shard runs the forward and backward
// pass on its samples; then updates its slice of the weights; then recomputes its slice of the
// filter copies that convolutions read.
#include <algorithm>
#include <atomic>

#include <flashcnn/tensor.hpp>

#include "common/loss.hpp"
#include "host/core/parallel_for.hpp"
#include "host/cpu/backend.hpp"
#include "host/cpu/engine/gather.hpp"
#include "host/cpu/engine/node_sequence.hpp"
#include "host/cpu/phase_scheduler.hpp"

namespace flashcnn::cpu {
namespace {

double multiply_adds_per_sample(const Model& model) {
  double total = 0;
  for (const Layer& layer : model.layers()) {
    total += static_cast<double>(layer.output.size()) * std::max(layer.fan_in(), 1);
  }
  return total;
}

// A larger group reads the dense layers' weights less often, which matters once they outgrow the L2
// cache. Its activations take memory, and leave the cache before the backward pass wants them.
int group_size(const Kernels& kernels, const Workload& workload, int shard_count) {
  constexpr double kCachedWeights = 5e4;
  constexpr double kBudget = 5e6;  // Floats, over all shards.
  double weights = 0;
  double saved = workload.model.input().size();
  for (const Layer& layer : workload.model.layers()) {
    if (layer.kind == LayerKind::dense) {
      weights += layer.weight_count();
      saved += layer.input.size() + layer.output.size();
    } else if (workload.training && layer.kind == LayerKind::conv) {
      saved += Layout::padded(kernels, layer.output).size();
    }
  }
  const double max_count = weights <= kCachedWeights ? 24 : 66;  // Whole tiles.
  return static_cast<int>(std::clamp(kBudget / shard_count / saved, 1.0, max_count));
}

NodeSequence::Capacity capacity_for(const Kernels& kernels, const Workload& workload, int threads) {
  // Each shard has private gradients, which take memory and must be reduced.
  constexpr int kFreeShards = 64;
  const int batch = workload.training ? workload.loss().batch : 0;
  const int shard_count = batch > 0 ? std::min(threads, std::max(kFreeShards, batch / 2)) : threads;
  return {shard_count, group_size(kernels, workload, shard_count), batch};
}

struct SampleResult {
  float loss;
  bool is_misclassified;
};

class FusedEngine final : public Engine {
 public:
  FusedEngine(const Workload& workload, const Device& device)
      : kernels_(kernels_for(device)),
        loss_(workload.loss()),
        parameter_count_(workload.model.parameter_count()),
        sample_cost_(multiply_adds_per_sample(workload.model)),
        capacity_(capacity_for(kernels_, workload, device.processors)),
        scheduler_(choose_shard_count(capacity_.shard_count, loss_.batch, 3 * sample_cost_)),
        sequence_(build(workload.model, device)),
        sample_results_(capacity_.batch) {
    sequence_.for_each_trained(
        [&](const TrainedNode& node) { refreshes_ |= node.needs_refresh(); });
  }

  void load(const Parameters& parameters) override {
    // Training derives the filters' copies in this mode, and a resumed run must match it.
    const FlushDenormals flush;
    sequence_.for_each_trained([&](TrainedNode& node) { node.load(parameters); });
  }

  [[nodiscard]] Parameters save() const override {
    const std::size_t moments = capacity_.batch > 0 ? parameter_count_ : 0;
    Parameters parameters{std::vector<float>(parameter_count_), std::vector<float>(moments),
                          std::vector<float>(moments)};
    sequence_.for_each_trained([&](const TrainedNode& node) { node.save(parameters); });
    return parameters;
  }

  void train(const SampleArrays& samples, const StepSchedule& step_schedule,
             std::int64_t first_step, int steps, MetricAccumulator& metrics) override {
    const int shard_count = scheduler_.shard_count();
    scheduler_.run([&](PhaseScheduler::Worker& worker) {
      for (std::int64_t step = first_step; step < first_step + steps; ++step) {
        const Batch batch = step_schedule.batch(step);
        const Update update{update_rule(step_schedule, step), batch.size,
                            std::min(shard_count, batch.size), shard_count};
        worker.phase([&](int shard) {
          if (shard >= update.active_shard_count) return;
          run_forward_backward(samples, batch, part(batch.size, update.active_shard_count, shard),
                               shard);
        });
        worker.phase([&](int shard) {
          if (shard == 0) add_to(metrics, batch.size);
          sequence_.update(update, shard);
        });
        if (!refreshes_) continue;
        worker.phase([&](int shard) {
          sequence_.for_each_trained(
              [&](const TrainedNode& node) { node.refresh(shard, shard_count); });
        });
      }
    });
  }

  void infer(const SampleArrays& samples, std::span<float> scores) override {
    const int shard_count = choose_shard_count(capacity_.shard_count, samples.count, sample_cost_);
    const int groups = round_up(ceil_div(samples.count, capacity_.group), shard_count);
    const Matrix<float> results{scores.data(), loss_.outputs};
    std::atomic<int> next = 0;
    parallel_for(shard_count, shard_count, [&](int shard) {
      const FlushDenormals flush;
      for (int index = next++; index < groups; index = next++) {
        const Range range = part(samples.count, groups, index);
        if (range.empty()) continue;
        const Group group{shard, range.first, range.size(), nullptr};
        gather(kernels_, samples, Batch{}, range, sequence_.inputs(group));
        sequence_.forward(group);
        kernels_.copy(sequence_.scores(group), {group.count, loss_.outputs},
                      results.from(range.first));
      }
    });
  }

 private:
  // Allocates `memory_`, and constructs the node sequence in it.
  NodeSequence build(const Model& model, const Device& device) {
    const auto on = [&](Arena& arena, std::size_t scratch_bytes) {
      arena.pool_scratch(capacity_.shard_count, scratch_bytes);
      return NodeSequence(kernels_, model, capacity_, arena);
    };
    Arena for_scratch;
    on(for_scratch, 0);
    Arena for_size;
    on(for_size, for_scratch.scratch_bytes());
    memory_ = {device, for_size.bytes()};
    Arena in_place(memory_.data());
    return on(in_place, for_scratch.scratch_bytes());
  }

  // Computes the logit gradients and the per-sample results.
  void compute_loss_gradients(const SampleArrays& samples, const Batch& batch, const Group& group) {
    LossShape loss = loss_;
    loss.batch = batch.size;
    for (int index = 0; index < group.count; ++index) {
      const int batch_index = group.first_batch_index + index;
      const Truth truth =
          Truth::of(samples.labels, samples.targets, loss.outputs, batch.sample(batch_index));
      const float* scores = sequence_.scores(group).row(index);
      float* gradient = sequence_.score_gradients(group).row(index);
      const auto emit = [&](int output, float value) { gradient[output] = value; };
      const bool labelled = truth.targets == nullptr;
      sample_results_[batch_index] = {
          sample_loss(SerialReducer{}, loss, scores, truth, emit),
          labelled && predicted_class(scores, loss.outputs, loss.loss) != truth.label};
    }
  }

  void run_forward_backward(const SampleArrays& samples, const Batch& batch, Range batch_indices,
                            int shard) {
    sequence_.for_each_trained([&](const TrainedNode& node) { node.begin(shard); });
    for_each_chunk(batch_indices, capacity_.group, [&](Range chunk) {
      const Group group{shard, chunk.first, chunk.size(), &batch};
      gather(kernels_, samples, batch, chunk, sequence_.inputs(group));
      sequence_.forward(group);
      compute_loss_gradients(samples, batch, group);
      sequence_.backward(group);
    });
    sequence_.for_each_trained([&](const TrainedNode& node) { node.finish(shard); });
  }

  void add_to(MetricAccumulator& metrics, int samples) const {
    for (const SampleResult& result : std::span(sample_results_).first(samples)) {
      metrics.loss_sum += result.loss;
      metrics.mistakes += result.is_misclassified ? 1 : 0;
    }
  }

  const Kernels& kernels_;
  LossShape loss_;
  std::size_t parameter_count_;
  double sample_cost_;
  NodeSequence::Capacity capacity_;
  PhaseScheduler scheduler_;
  Buffer memory_;
  NodeSequence sequence_;
  std::vector<SampleResult> sample_results_;  // By batch index.
  bool refreshes_ = false;
};

}  // namespace

std::unique_ptr<Engine> make_fused_engine(const Workload& workload, const Device& device) {
  return std::make_unique<FusedEngine>(workload, device);
}

}  // namespace flashcnn::cpu
