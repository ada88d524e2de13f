// The fused kernel behind the library's interfaces: one run on every SM, or a run on each.
#include <algorithm>

#include <flashcnn/error.hpp>

#include "host/cuda/backend.hpp"
#include "host/cuda/fused/fit.hpp"
#include "host/cuda/fused/launcher.hpp"

namespace flashcnn::cuda {
namespace {

class FusedEngine final : public Engine {
 public:
  FusedEngine(const Workload& workload, const Device& device)
      : launcher_(workload, device, {.max_blocks_per_replica = device.processors}) {}

  void load(const Parameters& parameters) override { launcher_.load(0, parameters); }
  [[nodiscard]] Parameters save() const override { return launcher_.save(0); }

  void train(const SampleArrays& samples, const StepSchedule& step_schedule,
             std::int64_t first_step, int steps, MetricAccumulator& metrics) override {
    launcher_.train(samples, {&step_schedule, 1}, first_step, steps, {&metrics, 1});
  }

  void infer(const SampleArrays& samples, std::span<float> scores) override {
    launcher_.infer(samples, scores);
  }

 private:
  fused::FusedLauncher launcher_;
};

}  // namespace

std::optional<std::string> check_fused_support(const Workload& workload, const Device& device) {
  if (auto reason = fused::get_unsupported_reason(workload.model, device.shared_bytes))
    return reason;
  try {
    const DeviceScope scope(device.index);
    int cooperative = 0;
    check(cudaDeviceGetAttribute(&cooperative, cudaDevAttrCooperativeLaunch, device.index));
    if (cooperative == 0) return "the fused engine needs a GPU that allows cooperative launches";
    fused::load_kernel(workload.model, device);
  } catch (const DeviceError& error) {
    return std::string("failed to compile or load the fused kernel: ") + error.what();
  }
  return std::nullopt;
}

bool fused_streams_large_layer(const Workload& workload, const Device& device, int block_count) {
  using fused::Mode;
  const fused::Layout layout = fused::plan_layout(workload.model);
  const Mode mode = !workload.training ? Mode::inference
                    : block_count > 1  ? Mode::cooperative_training
                                       : Mode::training;
  const int shard_size = fused::choose_shard_size(layout, workload.loss().batch, block_count);
  const fused::SharedMemoryPlan plan =
      fused::plan_shared_memory(layout, device.shared_bytes, shard_size, mode);
  return layout.sharded_product_count > 0 &&
         std::ranges::count(plan.weight_starts, fused::kSharded) == 0;
}

std::unique_ptr<Engine> make_fused_engine(const Workload& workload, const Device& device) {
  const DeviceScope scope(device.index);
  return std::make_unique<FusedEngine>(workload, device);
}

std::unique_ptr<EngineGroup> make_fused_group(const Workload& workload, const Device& device,
                                              int members) {
  const DeviceScope scope(device.index);
  return std::make_unique<fused::FusedLauncher>(workload, device,
                                                fused::GridConfig{.replica_count = members});
}

}  // namespace flashcnn::cuda
