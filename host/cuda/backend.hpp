// What the rest of the library asks of the CUDA back end, besides its tables of variants. It needs
// no CUDA header. A build without CUDA defines it in absent.cpp.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <flashcnn/device.hpp>

#include "host/core/engine.hpp"

namespace flashcnn::cuda {

// Both throw `DeviceError`, with the cause and the remedy.
int device_count();
Device open_device(int index);

// Zero-filled. Throws `OutOfMemory`.
void* allocate(const Device& device, std::size_t bytes);
void release(int device_index, void* memory) noexcept;
// In either direction, on the default stream; it has finished on return.
void copy(int device_index, void* destination, const void* source, std::size_t bytes);
void synchronize(const Device& device, Stream stream);

// Makes a device current, and puts the caller's back afterwards, if the thread had used one.
class DeviceScope {
 public:
  explicit DeviceScope(int device_index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();  // NOLINT(performance-trivially-destructible): trivial only without CUDA.

 private:
  // NOLINTNEXTLINE(clang-diagnostic-unused-private-field): likewise.
  int previous_ = -1;  // The device to go back to, if any.
};

std::unique_ptr<Engine> make_layered_engine(const Workload& workload, const Device& device,
                                            Precision precision);

// Why the fused engine cannot run this workload on this device, if it cannot.
std::optional<std::string> check_fused_support(const Workload& workload, const Device& device);
// Whether each block would read a large dense layer's weights for every few images, which is slower
// than the alternatives. The model must fit. `block_count` blocks work on one replica.
bool fused_streams_large_layer(const Workload& workload, const Device& device, int block_count);
std::unique_ptr<Engine> make_fused_engine(const Workload& workload, const Device& device);
// The same kernel, with a block to each member.
std::unique_ptr<EngineGroup> make_fused_group(const Workload& workload, const Device& device,
                                              int members);

}  // namespace flashcnn::cuda
