// Compiles the fused kernel at run time, with NVRTC.
#pragma once

#include <string>
#include <utility>

#include <flashcnn/device.hpp>

namespace flashcnn::cuda::fused {

using Version = std::pair<int, int>;

// What decides the form of the compiled code.
struct CompilationTarget {
  Version driver, nvrtc;
  int build_capability;  // `Device::compute_capability`, which may be below the next.
  int hardware_capability;

  // A driver cannot read the PTX of a toolkit that is newer than itself.
  [[nodiscard]] bool needs_machine_code() const { return driver < nvrtc; }
  // PTX suits any later GPU, but machine code only those of its own major version.
  [[nodiscard]] std::string get_architecture() const;
};

// These throw `DeviceError`.
CompilationTarget query_target(const Device& device);
std::string compile_kernel(const std::string& source, const CompilationTarget& target);

// Everything that the result of `compile_kernel` depends on, the embedded headers included.
std::string build_cache_key(const std::string& source, const CompilationTarget& target);

}  // namespace flashcnn::cuda::fused
