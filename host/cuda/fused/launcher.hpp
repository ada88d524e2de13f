// The host side of the fused kernel: its device memory and its launches.
#pragma once

#include <flashcnn/tensor.hpp>

#include "host/core/engine.hpp"
#include "host/cuda/handles.hpp"
#include "kernels/fused/arguments.hpp"
#include "kernels/fused/packing.hpp"

namespace flashcnn::cuda::fused {

// One of the first two is 1.
struct GridConfig {
  int replica_count = 1;
  int max_blocks_per_replica = 1;  // Fewer are used if so many cannot be resident at once.
  // By a pessimistic estimate. At 1 GHz this is a quarter of a display watchdog's 2 s.
  double max_launch_cycles = 5e8;
  // A wait for other blocks fails after this many round trips to L2, which take some seconds.
  unsigned max_poll_count = 1U << 24;
};

// Has the driver load the model's kernel on the current device. Throws `DeviceError` if it cannot
// be compiled or cannot run there.
const void* load_kernel(const Model& model, const Device& device);

// The samples of each batch that one of `block_count` blocks takes.
int choose_shard_size(const Layout& layout, int batch, int block_count);

// Trains replicas of one model: one on many blocks, or many on one block each.
class FusedLauncher final : public EngineGroup {
 public:
  // The model must fit. The device must be current.
  FusedLauncher(const Workload& workload, Device device, const GridConfig& config);

  void load(int replica, const Parameters& parameters) override;
  [[nodiscard]] Parameters save(int replica) const;
  void train(const SampleArrays& samples, std::span<const StepSchedule> schedules,
             std::int64_t first_step, int steps, std::span<MetricAccumulator> metrics) override;
  void count_errors(const SampleArrays& samples, std::span<ErrorCounts> counts) override;
  // For a single replica.
  void infer(const SampleArrays& samples, std::span<float> logits);

  [[nodiscard]] const Arguments& training_arguments() const { return training_; }
  // From now on, training adds the cycles that block 0 spends in each `Phase` to the tensor.
  const Tensor<unsigned long long>& enable_cycle_counters();

 private:
  [[nodiscard]] Launch get_launch() const { return {device_, nullptr, stream_.get()}; }
  [[nodiscard]] PackedIndexMap get_index_map() const {
    return {parameter_indices_.data(), layout_.packed_count};
  }
  [[nodiscard]] Arguments plan_training(int block_count) const;
  [[nodiscard]] Arguments plan_resident_training() const;
  [[nodiscard]] Arguments plan_inference(const SampleArrays& samples, int first) const;
  [[nodiscard]] cudaError_t try_launch(Arguments arguments, int replica_count) const;
  void launch_steps(Arguments arguments, int replica_count) const;
  void check_timeout() const;

  Device device_;
  GridConfig config_;
  LossShape loss_;
  Layout layout_;
  const void* kernel_;
  int max_images_per_launch_;  // For one block.
  int inference_batch_;
  OwnedStream stream_ = make_stream();
  Arguments training_;  // What every training launch has in common.

  Tensor<int> parameter_indices_;
  Tensor<float> staging_;  // One array of parameters, in the model's order.
  Tensor<float> weights_, first_moment_, second_moment_, accumulated_gradients_, sharded_products_,
      logits_;
  Tensor<std::uint16_t> weights_bf16_, partial_gradients_, dense_operands_;
  Tensor<SampleResult> results_;
  Tensor<StepSchedule> schedules_;
  Tensor<StepPlan> plans_;
  Tensor<MetricAccumulator> metrics_;
  Tensor<ErrorCounts> error_counts_;
  Tensor<Counter> counters_;
  Tensor<unsigned long long> cycles_;
};

}  // namespace flashcnn::cuda::fused
