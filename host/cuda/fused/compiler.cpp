#include "host/cuda/fused/compiler.hpp"

#include <nvrtc.h>

#include <memory>
#include <vector>

#include "host/cuda/fused/generated.hpp"
#include "kernels/common/check.hpp"
#include "kernels/common/shared_library.hpp"

#define FLASHCNN_NVRTC(name) FLASHCNN_LIBRARY_FUNCTION("libnvrtc.so.13", name)

namespace flashcnn::cuda::fused {
namespace {

void check_nvrtc(nvrtcResult status, std::string_view log = "") {
  if (status == NVRTC_SUCCESS) return;
  fail<DeviceError>("NVRTC failed with {} ({})", FLASHCNN_NVRTC(nvrtcGetErrorString)(status),
                    log.substr(0, log.find_first_of(std::string_view("\n\0", 2))));
}

std::vector<std::string> build_options(const CompilationTarget& target) {
  return {"--std=c++20", "--prec-div=false", "--prec-sqrt=false",
          "--device-as-default-execution-space", "--gpu-architecture=" + target.get_architecture()};
}

template <class GetSize, class Get>
std::string read_output(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string CompilationTarget::get_architecture() const {
  return needs_machine_code() ? fmt::format("sm_{}", hardware_capability)
                              : fmt::format("compute_{}", build_capability);
}

CompilationTarget query_target(const Device& device) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver));
  Version nvrtc;
  check_nvrtc(FLASHCNN_NVRTC(nvrtcVersion)(&nvrtc.first, &nvrtc.second));
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device.index));
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device.index));
  return {
      {driver / 1000, driver % 1000 / 10}, nvrtc, device.compute_capability, 10 * major + minor};
}

std::string compile_kernel(const std::string& source, const CompilationTarget& target) {
  // NVRTC opens this by name, without this program's search path. Loaded from here, it is found
  // also where the toolkit is not among the system's libraries. If it is missing, NVRTC says so.
  dlopen(fmt::format("libnvrtc-builtins.so.{}.{}", target.nvrtc.first, target.nvrtc.second).c_str(),
         RTLD_LAZY);

  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Header& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const std::vector<std::string> options = build_options(target);
  std::vector<const char*> option_pointers;
  option_pointers.reserve(options.size());
  for (const std::string& option : options) option_pointers.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  check_nvrtc(FLASHCNN_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "model.cu",
                                                 static_cast<int>(names.size()), texts.data(),
                                                 names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, FLASHCNN_NVRTC(nvrtcDestroyProgram));
  const nvrtcResult status = FLASHCNN_NVRTC(nvrtcCompileProgram)(
      program, static_cast<int>(options.size()), option_pointers.data());
  check_nvrtc(status, read_output(program, FLASHCNN_NVRTC(nvrtcGetProgramLogSize),
                                  FLASHCNN_NVRTC(nvrtcGetProgramLog)));
  if (target.needs_machine_code()) {
    return read_output(program, FLASHCNN_NVRTC(nvrtcGetCUBINSize), FLASHCNN_NVRTC(nvrtcGetCUBIN));
  }
  return read_output(program, FLASHCNN_NVRTC(nvrtcGetPTXSize), FLASHCNN_NVRTC(nvrtcGetPTX));
}

std::string build_cache_key(const std::string& source, const CompilationTarget& target) {
  std::string key = fmt::format("{}.{}{}", target.nvrtc.first, target.nvrtc.second, source);
  for (const std::string& option : build_options(target)) key += option;
  for (const Header& header : embedded_headers()) key += header.text;
  return key;
}

}  // namespace flashcnn::cuda::fused
