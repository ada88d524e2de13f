#include "host/cuda/fused/launcher.hpp"

#include <nvtx3/nvtx3.hpp>

#include <algorithm>
#include <array>

#include "host/core/require.hpp"
#include "host/cuda/backend.hpp"
#include "host/cuda/fused/fit.hpp"
#include "host/cuda/fused/kernel_registry.hpp"
#include "kernels/step/step.hpp"

namespace flashcnn::cuda::fused {
namespace {

std::vector<int> build_parameter_indices(const Layout& layout) {
  std::vector<int> indices;
  for (const StageLayout& stage : std::span(layout.stages, layout.stage_count)) {
    for (int i = 0; i < stage.weights.size(); ++i) indices.push_back(stage.get_parameter_index(i));
  }
  return indices;
}

// Several times what the slowest supported SM needs to train on one image.
double bound_image_cycles(const Model& model) {
  constexpr double kCyclesPerLayer = 1000;
  constexpr double kCyclesPerMultiplyAdd = 0.05;
  double cycles = 0;
  for (const Layer& layer : model.layers()) {
    const double terms =
        layer.has_weights() ? kCyclesPerMultiplyAdd * layer.fan_in() : layer.window.area();
    cycles += kCyclesPerLayer + terms * layer.output.size() + layer.parameter_count();
  }
  return cycles;
}

// Keeps the logits of one launch within some tens of megabytes.
int choose_inference_batch(const GridConfig& config, int outputs, int max_images_per_block) {
  constexpr int kMaxImageCountPerLaunch = 1 << 14;
  constexpr int kMaxLogitCount = 1 << 22;
  return std::clamp(kMaxLogitCount / outputs, 1,
                    std::min(std::min(max_images_per_block, kMaxImageCountPerLaunch) *
                                 config.max_blocks_per_replica,
                             kMaxImageCountPerLaunch));
}

}  // namespace

const void* load_kernel(const Model& model, const Device& device) {
  const void* kernel = get_kernel(model, device);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(device.shared_bytes)));
  int blocks_per_sm = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_sm, kernel, kThreadCount,
                                                      device.shared_bytes));
  require<DeviceError>(
      blocks_per_sm > 0,
      "fused kernel occupancy is 0 on {}: a block needs {} threads and {} bytes of shared memory",
      device.description, kThreadCount, device.shared_bytes);
  return kernel;
}

int choose_shard_size(const Layout& layout, int batch, int block_count) {
  // A dense layer takes as long for one image as for eight. Without convolutions, more blocks would
  // only load the weights more often.
  const int min_size =
      layout.partial_count == 0 && layout.sharded_product_count == 0 ? kMaxImageCount : 1;
  return std::max(ceil_div(batch, block_count), std::min(min_size, batch));
}

FusedLauncher::FusedLauncher(const Workload& workload, Device device, const GridConfig& config)
    : device_(std::move(device)),
      config_(config),
      loss_(workload.loss()),
      layout_(plan_layout(workload.model)),
      kernel_(load_kernel(workload.model, device_)),
      max_images_per_launch_(std::max(
          static_cast<int>(config.max_launch_cycles / bound_image_cycles(workload.model)), 1)),
      inference_batch_(choose_inference_batch(config, layout_.outputs, max_images_per_launch_)),
      parameter_indices_(device_, build_parameter_indices(layout_)),
      staging_(device_, workload.model.parameter_count()) {
  const std::size_t replicas = config.replica_count;
  weights_ = {device_, replicas * layout_.packed_count};
  weights_bf16_ = {device_, weights_.size()};
  logits_ = {device_, static_cast<std::size_t>(inference_batch_) * layout_.outputs};
  error_counts_ = {device_, replicas};
  if (!workload.training) return;

  training_ = plan_resident_training();
  const auto allocate = [&]<class T>(Tensor<T>& tensor, std::size_t count_per_replica) {
    tensor = {device_, replicas * count_per_replica};
    return tensor.data();
  };
  const std::size_t blocks = training_.blocks_per_replica;
  const std::size_t batch = loss_.batch;
  training_.weights = weights_.data();
  training_.weights_bf16 = weights_bf16_.data();
  training_.first_moment = allocate(first_moment_, layout_.packed_count);
  training_.second_moment = allocate(second_moment_, layout_.packed_count);
  training_.accumulated_gradients =
      allocate(accumulated_gradients_, blocks * layout_.partial_count);
  training_.partial_gradients = allocate(
      partial_gradients_, round_up<std::size_t>(blocks, kSourcesPerLoad) * layout_.partial_count);
  training_.dense_operands =
      allocate(dense_operands_, batch * layout_.operand_tile_count * kTileSize);
  if (std::ranges::count(training_.shared_memory.weight_starts, kSharded) > 0) {
    training_.sharded_products = allocate(sharded_products_, batch * layout_.sharded_product_count);
  }
  training_.results = allocate(results_, batch);
  training_.metrics = allocate(metrics_, 1);
  training_.counters = allocate(counters_, kCounterCount);
  training_.plans =
      allocate(plans_, std::min(workload.training->steps_per_epoch(), kMaxStepsPerCall));
  allocate(schedules_, 1);
}

Arguments FusedLauncher::plan_training(int block_count) const {
  const int shard_size = choose_shard_size(layout_, loss_.batch, block_count);
  const Mode mode = block_count > 1 && shard_size <= max_images_per_launch_
                        ? Mode::cooperative_training
                        : Mode::training;
  return {.samples = {},
          .loss = loss_,
          .shared_memory = plan_shared_memory(layout_, device_.shared_bytes, shard_size, mode),
          .blocks_per_replica = block_count,
          .shard_size = shard_size,
          .shard_count = ceil_div(loss_.batch, shard_size),
          .specializes_warps = block_count > 1,
          .step_count = 0,
          .shard_end = shard_size,
          .max_poll_count = config_.max_poll_count};
}

// Under MPS a process may get fewer SMs than the device has. A launch without steps finds out.
Arguments FusedLauncher::plan_resident_training() const {
  for (int block_count = config_.max_blocks_per_replica; block_count > 1; --block_count) {
    const Arguments arguments = plan_training(block_count);
    const cudaError_t status = try_launch(arguments, 1);
    if (status != cudaErrorCooperativeLaunchTooLarge) {
      check(status);
      return arguments;
    }
    cudaGetLastError();
  }
  return plan_training(1);
}

void FusedLauncher::load(int replica, const Parameters& parameters) {
  const DeviceScope scope(device_.index);
  const std::size_t start = static_cast<std::size_t>(replica) * layout_.packed_count;
  const auto upload = [&](const std::vector<float>& values, const Tensor<float>& packed,
                          std::uint16_t* packed_bf16) {
    if (packed.size() == 0) return;
    if (!values.empty()) copy_on(stream_.get(), staging_.data(), values.data(), values.size());
    pack_parameters(get_index_map(), values.empty() ? nullptr : staging_.data(),
                    packed.data() + start, packed_bf16, get_launch());
  };
  upload(parameters.weights, weights_, weights_bf16_.data() + start);
  upload(parameters.first_moment, first_moment_, nullptr);
  upload(parameters.second_moment, second_moment_, nullptr);
  device_.synchronize(stream_.get());
}

Parameters FusedLauncher::save(int replica) const {
  const DeviceScope scope(device_.index);
  const auto download = [&](const Tensor<float>& packed) {
    if (packed.size() == 0) return std::vector<float>();
    unpack_parameters(get_index_map(),
                      packed.data() + static_cast<std::size_t>(replica) * layout_.packed_count,
                      staging_.data(), get_launch());
    device_.synchronize(stream_.get());
    return staging_.to_vector();
  };
  return {download(weights_), download(first_moment_), download(second_moment_)};
}

cudaError_t FusedLauncher::try_launch(Arguments arguments, int replica_count) const {
  // Blocks that wait for each other must all be resident, which a cooperative launch guarantees.
  cudaLaunchAttribute cooperative{};
  cooperative.id = cudaLaunchAttributeCooperative;
  cooperative.val.cooperative = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = replica_count * arguments.blocks_per_replica;
  config.blockDim = kThreadCount;
  config.dynamicSmemBytes = arguments.shared_memory.bytes;
  config.stream = stream_.get();
  config.attrs = &cooperative;
  config.numAttrs = arguments.specializes_warps ? 1 : 0;
  std::array<void*, 1> parameters{&arguments};
  return cudaLaunchKernelExC(&config, kernel_, parameters.data());
}

// Launches `arguments.step_count` steps, or one step in several parts if its shards are too large.
void FusedLauncher::launch_steps(Arguments arguments, int replica_count) const {
  check(cudaMemsetAsync(counters_.data(), 0, kCounterCount * sizeof(Counter), stream_.get()));
  if (arguments.shard_size > max_images_per_launch_) {
    // Whole passes, so that splitting changes no sum.
    const int part_size = round_up(max_images_per_launch_, arguments.shared_memory.image_count);
    while (arguments.shard_begin < arguments.shard_size) {
      arguments.shard_end =
          arguments.shard_begin + std::min(part_size, arguments.shard_size - arguments.shard_begin);
      check(try_launch(arguments, replica_count));
      arguments.shard_begin = arguments.shard_end;
    }
  }
  arguments.updates_weights = true;
  check(try_launch(arguments, replica_count));
  if (arguments.specializes_warps) check_timeout();
}

void FusedLauncher::check_timeout() const {
  std::array<Counter, kCounterCount> counters{};
  copy_on(stream_.get(), counters.data(), counters_.data(), counters.size());
  device_.synchronize(stream_.get());
  for (const Counter& counter : counters) {
    require<DeviceError>(
        (counter.count & Counter::kTimedOut) == 0,
        "the fused kernel timed out waiting for its {} thread blocks on {}, which must all run at "
        "once; stop what else uses the GPU, or use the layered engine",
        training_.blocks_per_replica, device_.description);
  }
}

void FusedLauncher::train(const SampleArrays& samples, std::span<const StepSchedule> schedules,
                          std::int64_t first_step, int steps,
                          std::span<MetricAccumulator> metrics) {
  const nvtx3::scoped_range range("flashcnn::train");
  const DeviceScope scope(device_.index);
  const auto replica_count = static_cast<int>(schedules.size());
  copy_on(stream_.get(), schedules_.data(), schedules.data(), replica_count);
  copy_on(stream_.get(), metrics_.data(), metrics.data(), replica_count);

  Arguments arguments = training_;
  arguments.samples = samples;
  const int steps_per_launch = std::max(max_images_per_launch_ / training_.shard_size, 1);
  for (int done = 0; done < steps; done += arguments.step_count) {
    arguments.step_count = std::min(steps_per_launch, steps - done);
    arguments.last_batch = schedules[0].batch(first_step + done + arguments.step_count - 1).size;
    arguments.last_shard_count = ceil_div(arguments.last_batch, arguments.shard_size);
    plan_steps(schedules_.data(), replica_count, first_step + done, arguments.step_count,
               plans_.data(), get_launch());
    launch_steps(arguments, replica_count);
  }
  copy_on(stream_.get(), metrics.data(), metrics_.data(), replica_count);
  device_.synchronize(stream_.get());
}

// For as many of the samples from `first` on as one launch takes.
Arguments FusedLauncher::plan_inference(const SampleArrays& samples, int first) const {
  const int count = std::min(inference_batch_, samples.count - first);
  const int shard_size = choose_shard_size(layout_, count, config_.max_blocks_per_replica);
  return {.samples = samples.slice_inputs(first, count),
          .loss = loss_,
          .shared_memory =
              plan_shared_memory(layout_, device_.shared_bytes, shard_size, Mode::inference),
          .blocks_per_replica = ceil_div(count, shard_size),
          .shard_size = shard_size,
          .last_batch = count,
          .shard_end = shard_size,
          .weights_bf16 = weights_bf16_.data()};
}

void FusedLauncher::infer(const SampleArrays& samples, std::span<float> logits) {
  const nvtx3::scoped_range range("flashcnn::infer");
  const DeviceScope scope(device_.index);
  const std::size_t outputs = layout_.outputs;
  for (int first = 0; first < samples.count; first += inference_batch_) {
    Arguments arguments = plan_inference(samples, first);
    arguments.logits = logits_.data();
    check(try_launch(arguments, 1));
    copy_on(stream_.get(), &logits[first * outputs], logits_.data(),
            arguments.samples.count * outputs);
  }
  device_.synchronize(stream_.get());
}

void FusedLauncher::count_errors(const SampleArrays& samples, std::span<ErrorCounts> counts) {
  const nvtx3::scoped_range range("flashcnn::infer");
  const DeviceScope scope(device_.index);
  check(cudaMemsetAsync(error_counts_.data(), 0, counts.size_bytes(), stream_.get()));
  for (int first = 0; first < samples.count; first += inference_batch_) {
    Arguments arguments = plan_inference(samples, first);
    arguments.samples.labels = samples.labels + first;
    arguments.error_counts = error_counts_.data();
    check(try_launch(arguments, static_cast<int>(counts.size())));
  }
  copy_on(stream_.get(), counts.data(), error_counts_.data(), counts.size());
  device_.synchronize(stream_.get());
}

const Tensor<unsigned long long>& FusedLauncher::enable_cycle_counters() {
  cycles_ = {device_,
             static_cast<std::size_t>(Phase::get_index(Phase::forward, layout_.stage_count))};
  training_.cycles = cycles_.data();
  return cycles_;
}

}  // namespace flashcnn::cuda::fused
