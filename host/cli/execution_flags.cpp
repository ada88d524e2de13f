#include "host/cli/execution_flags.hpp"

#include <omp.h>

#include <algorithm>
#include <thread>

namespace flashcnn::cli {
namespace {

template <class Enum>
Flag choice_flag(std::string name, std::string help, std::optional<std::optional<Enum>>& target) {
  return {std::move(name), "auto|" + value_name<Enum>(), std::move(help),
          [&](const std::string& text) {
            target.emplace(text == "auto" ? std::nullopt : std::optional(parse<Enum>(text)));
          }};
}

// Opens only this process's GPU if there is one per process, because each context costs time and
// memory.
std::optional<Device> select_gpu_round_robin(int process) {
  try {
    return Device::cuda(process);
  } catch (const DeviceError&) {
    std::vector<Device> gpus = devices();
    std::erase_if(gpus, [](const Device& device) { return device.backend != Backend::cuda; });
    return gpus.empty() ? std::nullopt : std::optional(gpus[process % gpus.size()]);
  }
}

}  // namespace

Flags ExecutionFlags::flags() {
  return {
      text_flag("--device", "auto|cuda[:N]|cpu|reference",
                "The device (default: the first usable GPU, or else the CPU)", device_),
      choice_flag("--engine", "layered runs op by op; fused runs the whole network at once",
                  engine_),
      choice_flag("--precision", "bf16 keeps master weights and accumulators in fp32", precision_),
      {"--threads", "N", "CPU threads for decoding and computing (default: every core)",
       [this](const std::string& text) { threads_ = parse_positive(text); }}};
}

void ExecutionFlags::share_machine(int process, int processes) {
  if (processes == 1) return;
  if (device_ == "auto" || device_ == "cuda") local_rank_index_ = process;
  // A launcher may or may not have bound the process to its cores already.
  const int core_count = static_cast<int>(std::thread::hardware_concurrency()) / processes;
  if (!threads_) threads_ = std::clamp(core_count, 1, Device::cpu().processors);
}

Execution ExecutionFlags::select_execution(const TrainingState* resumed_state) {
  const std::optional<Device> gpu =
      local_rank_index_ ? select_gpu_round_robin(*local_rank_index_) : std::nullopt;
  if (gpu) device_reason_ = "the processes of a machine take its GPUs in turn";
  Execution execution{gpu ? *gpu : Device::named(device_, threads_.value_or(0), &device_reason_),
                      engine_.value_or(std::nullopt), precision_.value_or(std::nullopt)};
  if (resumed_state == nullptr || resumed_state->backend != execution.device.backend)
    return execution;
  if (!engine_ && !precision_) {
    execution.engine = resumed_state->engine;
    execution.precision = resumed_state->precision;
  }
  if (resumed_state->backend == Backend::cpu && !threads_ &&
      resumed_state->processors < execution.device.processors) {
    execution.device = Device::cpu(resumed_state->processors);
  }
  return execution;
}

std::shared_future<Execution> ExecutionFlags::select_execution_async(
    const TrainingState* resumed_state) {
  constexpr std::chrono::milliseconds kImmediateTimeout(10);
  if (threads_) omp_set_num_threads(*threads_);  // For the image files that this thread loads.
  auto execution = std::async(std::launch::async, [this, resumed_state] {
                     return select_execution(resumed_state);
                   }).share();
  if (execution.wait_for(kImmediateTimeout) == std::future_status::ready) execution.get();
  return execution;
}

void ExecutionFlags::report(Console& console, const Placement& placement) const {
  const Device& device = placement.device;
  const std::string threads =
      device.backend != Backend::cpu
          ? ""
          : fmt::format(", {} thread{}", device.processors, device.processors == 1 ? "" : "s");
  console.log_info("device: {} ({}{}), {} engine, {}", device.name(), device.description, threads,
                   name_of(placement.engine), name_of(placement.precision));
  for (const std::string& reason : {device_reason_, placement.reason}) {
    if (!reason.empty()) console.log_info("  because {}", reason);
  }
}

Json with_placement(Json members, const Placement& placement) {
  members.update(Json{{"device", placement.device.name()},
                      {"engine", name_of(placement.engine)},
                      {"precision", name_of(placement.precision)}});
  return members;
}

Network make_network(const Checkpoint& checkpoint, const Execution& execution) {
  const std::optional<Arithmetic>& trained = checkpoint.arithmetic;
  if (!trained || trained->backend != execution.device.backend || execution.engine ||
      execution.precision) {
    return Network(checkpoint, execution);
  }
  try {
    return Network(checkpoint, {execution.device, trained->engine, trained->precision});
  } catch (const DeviceError&) {
    return Network(checkpoint, execution);  // Another GPU may lack bf16, or the shared memory.
  }
}

}  // namespace flashcnn::cli
