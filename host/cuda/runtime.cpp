// Devices and memory.
#include <cuda.h>

#include "host/core/require.hpp"
#include "host/cuda/backend.hpp"
#include "kernels/common/architecture.hpp"
#include "kernels/common/check.hpp"
#include "kernels/common/shared_library.hpp"

namespace flashcnn::cuda {
namespace {

bool has_context() {
  static auto* const get_current = FLASHCNN_LIBRARY_FUNCTION("libcuda.so.1", cuCtxGetCurrent);
  CUcontext context = nullptr;
  return get_current(&context) == CUDA_SUCCESS && context != nullptr;
}

}  // namespace

int device_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  return count;
}

Device open_device(int index) {
  const int count = device_count();
  require<DeviceError>(in_range(index, count), "there is no cuda:{}; the driver sees {} GPU{}",
                       index, count, count == 1 ? "" : "s");
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index));
  Device device{.backend = Backend::cuda,
                .index = index,
                .processors = properties.multiProcessorCount,
                .shared_bytes = properties.sharedMemPerBlockOptin,
                .memory_bytes = properties.totalGlobalMem,
                .description = properties.name};
  const DeviceScope scope(device.index);
  // A newer card runs an older build through its PTX, but only with that build's instructions.
  device.compute_capability = compiled_capability();
  return device;
}

void* allocate(const Device& device, std::size_t bytes) {
  const DeviceScope scope(device.index);
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  std::unique_ptr<void, decltype(&cudaFree)> owner(memory, cudaFree);
  // A memset returns before it has finished, and a non-blocking stream would not wait for it.
  check(cudaMemset(memory, 0, bytes));
  check(cudaStreamSynchronize(nullptr));
  return owner.release();
}

void release(int device_index, void* memory) noexcept try {
  const DeviceScope scope(device_index);  // Or a fresh thread would make a context on GPU 0.
  cudaFree(memory);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  // The device has failed or the process is ending, and either way the memory is gone.
}

void copy(int device_index, void* destination, const void* source, std::size_t bytes) {
  const DeviceScope scope(device_index);
  // From pageable memory, a copy may return once the source is staged.
  check(cudaMemcpy(destination, source, bytes, cudaMemcpyDefault));
  check(cudaStreamSynchronize(nullptr));
}

void synchronize(const Device& device, Stream stream) {
  const DeviceScope scope(device.index);
  check(cudaStreamSynchronize(stream));
}

DeviceScope::DeviceScope(int device_index) {
  check(cudaGetDevice(&previous_));
  const bool switching = previous_ != device_index;
  // A thread that has used no device reports 0. Going back to that would create a context, and take
  // memory, on a GPU that nobody asked for.
  if (!switching || !has_context()) previous_ = -1;
  if (switching) check(cudaSetDevice(device_index));
}

DeviceScope::~DeviceScope() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

}  // namespace flashcnn::cuda
