#include "host/cuda/fused/kernel_registry.hpp"

#include <map>
#include <mutex>

#include "host/cuda/fused/compiler.hpp"
#include "host/cuda/fused/disk_cache.hpp"
#include "host/cuda/fused/generated.hpp"
#include "host/cuda/fused/source.hpp"
#include "kernels/common/check.hpp"

namespace flashcnn::cuda::fused {

const void* get_kernel(const Model& model, const Device& device) {
  const std::string key = kernel_key(model);
  for (const CompiledKernel& preset : preset_kernels()) {
    if (preset.key == key) return preset.function;
  }

  // A library is loaded for every device at once, and stays until exit. The driver may read the
  // code only when a device first needs it, so that stays too.
  struct Loaded {
    std::string code;
    cudaKernel_t kernel = nullptr;
  };
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, Loaded> registry;
  const CompilationTarget target = query_target(device);
  const std::scoped_lock lock(mutex);
  Loaded& loaded = registry[{key, target.get_architecture()}];
  if (loaded.kernel == nullptr) {
    constexpr const char* kName = "flashcnn_fused";
    const std::string source = kernel_source(model, kName);
    loaded.code = read_or_compile(build_cache_key(source, target),
                                  target.needs_machine_code() ? ".cubin" : ".ptx",
                                  [&] { return compile_kernel(source, target); });
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, loaded.code.c_str(), nullptr, nullptr, 0, nullptr, nullptr,
                              0));
    check(cudaLibraryGetKernel(&loaded.kernel, library, kName));
  }
  return loaded.kernel;
}

}  // namespace flashcnn::cuda::fused
