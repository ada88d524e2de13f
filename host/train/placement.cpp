#include "host/train/placement.hpp"

#include "host/core/require.hpp"
#include "host/cpu/backend.hpp"
#include "host/cuda/backend.hpp"
#include "host/ops/host_engine.hpp"

namespace flashcnn {
namespace {

Placement place_on_host(const Execution& execution) {
  const Device& device = execution.device;
  const bool reference = device.backend == Backend::reference;
  require<DeviceError>(execution.precision != Precision::bf16,
                       "bf16 needs a GPU of compute capability 8.0 or more; {} computes in fp32",
                       device.name());
  require<DeviceError>(!reference || execution.engine != EngineKind::fused,
                       "the reference has only the layered engine");
  const EngineKind fastest = reference ? EngineKind::layered : EngineKind::fused;
  return {device, execution.engine.value_or(fastest), Precision::fp32,
          execution.engine || reference ? "" : "the fused engine keeps activations in cache"};
}

Placement place_on_gpu(const Workload& workload, const Execution& execution, bool eight_bit) {
  const Device& device = execution.device;
  const bool tensor_cores = device.has_tensor_cores();
  const bool wants_fused = execution.engine == EngineKind::fused;
  require<DeviceError>(
      tensor_cores || !(wants_fused || execution.precision == Precision::bf16),
      "bf16 and the fused engine need compute capability 8.0, and {} runs this build as "
      "{}.{}; if the card is newer, set CMAKE_CUDA_ARCHITECTURES and build again",
      device.description, device.compute_capability / 10, device.compute_capability % 10);
  require<DeviceError>(!wants_fused || execution.precision != Precision::fp32,
                       "on a GPU the fused engine computes in bf16; fp32 needs the layered engine");

  Placement placement{device, EngineKind::layered, Precision::fp32, ""};
  const auto explain = [&](std::string_view why) {
    placement.reason.append(placement.reason.empty() ? "" : "; ").append(why);
  };
  if (execution.precision || wants_fused) {
    placement.precision = execution.precision.value_or(Precision::bf16);
  } else if (tensor_cores && eight_bit) {
    placement.precision = Precision::bf16;
    explain("bf16 suits training on 8-bit pixels");
  } else {
    explain(tensor_cores ? "only training on 8-bit pixels defaults to bf16"
                         : "bf16 needs a GPU, and a build, of compute capability 8.0");
  }

  if (execution.engine == EngineKind::layered) return placement;
  if (placement.precision == Precision::fp32) {
    explain("fp32 needs the layered engine");
  } else if (const auto reason = cuda::check_fused_support(workload, device)) {
    require<DeviceError>(!wants_fused, "{}; use the layered engine", *reason);
    explain(*reason);
  } else if (!wants_fused && cuda::fused_streams_large_layer(workload, device, device.processors)) {
    explain("the fused engine would read a large dense layer once for every few images");
  } else {
    placement.engine = EngineKind::fused;
    if (!wants_fused) explain("the model fits on the chip");
  }
  return placement;
}

}  // namespace

Placement place(const Workload& workload, const Execution& execution, bool eight_bit) {
  return execution.device.backend == Backend::cuda ? place_on_gpu(workload, execution, eight_bit)
                                                   : place_on_host(execution);
}

std::unique_ptr<Engine> make_engine(const Workload& workload, const Placement& placement) {
  const Device& device = placement.device;
  const bool fused = placement.engine == EngineKind::fused;
  if (device.backend == Backend::cuda) {
    return fused ? cuda::make_fused_engine(workload, device)
                 : cuda::make_layered_engine(workload, device, placement.precision);
  }
  return fused ? cpu::make_fused_engine(workload, device) : make_host_engine(workload, device);
}

}  // namespace flashcnn
