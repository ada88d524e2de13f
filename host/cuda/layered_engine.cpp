// The layered engine: a kernel or two per stage, and many steps replayed as one CUDA graph.
#include <nvtx3/nvtx3.hpp>

#include <algorithm>

#include "host/cuda/backend.hpp"
#include "host/cuda/handles.hpp"
#include "host/ops/layer_stack.hpp"
#include "kernels/step/step.hpp"

namespace flashcnn::cuda {
namespace {

// Enough to hide the cost of launching a graph, and few enough to build quickly.
constexpr int kStepsPerGraph = 8;

class LayeredEngine final : public Engine {
 public:
  LayeredEngine(const Workload& workload, const Device& device, Precision precision)
      : device_(device), loss_(workload.loss()), stack_(workload, device, precision) {
    if (!workload.training) return;
    last_batch_ = workload.training->last_batch();
    full_step_ = stack_.training(loss_.batch);
    last_step_ = stack_.training(last_batch_);
    scratch_ = {device_, std::max(full_step_.scratch_bytes(), last_step_.scratch_bytes())};
    side_scratch_ = {device_, scratch_.size()};
    plans_ = {device_, kMaxStepsPerCall};
    cursor_ = {device_, 1};
    inference(stack_.capacity());  // So that evaluation cannot be the first to run out of memory.
  }

  void load(const Parameters& parameters) override { stack_.load(parameters); }
  [[nodiscard]] Parameters save() const override { return stack_.save(); }

  void prepare(const SampleArrays& samples) override {
    const DeviceScope scope(device_.index);
    const auto graph_of = [&](const Program& program, int size, int steps) {
      const auto enqueue = [&] {
        for (int step = 0; step < steps; ++step) enqueue_step(samples, program, size);
      };
      // Relaxed, since a first product in cuBLAS may set itself up by calls that are no stream's.
      return capture(stream_.get(), enqueue, cudaStreamCaptureModeRelaxed);
    };
    one_step_ = graph_of(full_step_, loss_.batch, 1);
    many_steps_ = graph_of(full_step_, loss_.batch, kStepsPerGraph);
    short_step_ = graph_of(last_step_, last_batch_, 1);
  }

  void train(const SampleArrays& /*samples*/, const StepSchedule& step_schedule,
             std::int64_t first_step, int steps, MetricAccumulator& metrics) override {
    const nvtx3::scoped_range range("flashcnn::train");
    const DeviceScope scope(device_.index);
    const auto replay = [&](const OwnedGraph& graph, int times) {
      for (int i = 0; i < times; ++i) check(cudaGraphLaunch(graph.get(), stream_.get()));
    };
    const int short_steps = step_schedule.batch(first_step + steps - 1).size < loss_.batch ? 1 : 0;
    const StepCursor start{.step_schedule = step_schedule, .metrics = metrics};
    copy_on(stream_.get(), cursor_.data(), &start);
    plan_steps(&cursor_.data()->step_schedule, 1, first_step, steps, plans_.data(), launch());
    replay(many_steps_, (steps - short_steps) / kStepsPerGraph);
    replay(one_step_, (steps - short_steps) % kStepsPerGraph);
    replay(short_step_, short_steps);
    copy_on(stream_.get(), &metrics, &cursor_.data()->metrics);
    device_.synchronize(stream_.get());
  }

  void infer(const SampleArrays& samples, std::span<float> scores) override {
    const nvtx3::scoped_range range("flashcnn::infer");
    const DeviceScope scope(device_.index);
    const auto outputs = static_cast<std::size_t>(loss_.outputs);
    for (int first = 0; first < samples.count; first += stack_.capacity()) {
      const int size = std::min(stack_.capacity(), samples.count - first);
      const Program& program = inference(size);
      gather_inputs(samples, first, size, stack_.inputs.data(), launch());
      for (const Call& call : program.calls) call.run(inference_scratch_.data(), stream_.get());
      copy_on(stream_.get(), &scores[first * outputs], program.scores, size * outputs);
    }
    device_.synchronize(stream_.get());
  }

 private:
  [[nodiscard]] Launch launch() const { return {device_, nullptr, stream_.get()}; }

  const Program& inference(int size) {
    if (size == inference_size_) return inference_;
    Program program = stack_.inference(size);
    if (program.scratch_bytes() > inference_scratch_.size()) {
      device_.synchronize(stream_.get());
      inference_scratch_ = {device_, program.scratch_bytes()};
    }
    inference_ = std::move(program);
    inference_size_ = size;
    return inference_;
  }

  void order(const OwnedStream& first, const OwnedStream& second) const {
    check(cudaEventRecord(event_.get(), first.get()));
    check(cudaStreamWaitEvent(second.get(), event_.get()));
  }

  // Weight gradients go on a branch of their own. These kernels each fill only part of the chip,
  // so they run beside the chain of input gradients rather than in it.
  void enqueue_step(const SampleArrays& samples, const Program& program, int size) const {
    begin_step(samples, plans_.data(), cursor_.data(), size,
               {stack_.inputs.data(), stack_.labels.data(), stack_.targets.data(),
                stack_.dropout_key.data(), loss_.outputs},
               launch());
    order(stream_, side_stream_);
    for (const Call& call : program.calls) {
      // Nothing is left for the last call to run beside, but the branch.
      if (call.leaf && &call != &program.calls.back()) {
        order(stream_, side_stream_);
        call.run(side_scratch_.data(), side_stream_.get());
      } else {
        call.run(scratch_.data(), stream_.get());
      }
    }
    order(side_stream_, stream_);
    LossShape shape = loss_;
    shape.batch = size;
    end_step({static_cast<int>(stack_.weights.size()), stack_.gradients.data(),
              stack_.weights.data(), stack_.first_moment.data(), stack_.second_moment.data()},
             {shape, program.scores, stack_.losses.data(), stack_.labels.data()}, cursor_.data(),
             launch());
  }

  Device device_;
  LossShape loss_;
  int last_batch_ = 0;
  LayerStack stack_;
  Program full_step_, last_step_, inference_;
  int inference_size_ = 0;
  Buffer scratch_, side_scratch_, inference_scratch_;
  Tensor<StepPlan> plans_;
  Tensor<StepCursor> cursor_;
  OwnedStream stream_ = make_stream();
  OwnedStream side_stream_ = make_stream();
  OwnedEvent event_ = make_event();
  OwnedGraph one_step_, many_steps_, short_step_;
};

}  // namespace

std::unique_ptr<Engine> make_layered_engine(const Workload& workload, const Device& device,
                                            Precision precision) {
  const DeviceScope scope(device.index);
  return std::make_unique<LayeredEngine>(workload, device, precision);
}

}  // namespace flashcnn::cuda
