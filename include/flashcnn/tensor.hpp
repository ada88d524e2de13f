// Memory on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <flashcnn/device.hpp>

namespace flashcnn {

/// Move-only, zero-filled bytes, aligned to 256. Copies run on the default stream, and have
/// finished when they return. They do not wait for work on a non-blocking stream.
class Buffer {
 public:
  Buffer() = default;
  /// Throws `OutOfMemory`, or `DeviceError` if the GPU has failed.
  Buffer(const Device& device, std::size_t bytes);

  [[nodiscard]] void* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }
  /// Both act on the leading bytes, and throw `InvalidArgument` if the span is the longer.
  void write(std::span<const std::byte> source);
  void read(std::span<std::byte> destination) const;

 private:
  struct Release {
    std::optional<int> gpu;
    void operator()(void* memory) const noexcept;
  };

  std::unique_ptr<void, Release> memory_;
  std::size_t size_ = 0;
};

/// A dense array on a device. Its dimensions are those of the op that it is passed to.
template <class T = float>
  requires std::is_trivially_copyable_v<T>
class Tensor {
 public:
  Tensor() = default;
  /// Zeros, or a copy of `values`. Both throw `OutOfMemory`.
  Tensor(const Device& device, std::size_t count) : buffer_(device, count * sizeof(T)) {}
  Tensor(const Device& device, std::span<const T> values) : Tensor(device, values.size()) {
    write(values);
  }

  /// In the device's address space. Null if the tensor is empty.
  [[nodiscard]] T* data() const { return static_cast<T*>(buffer_.data()); }
  [[nodiscard]] std::size_t size() const { return buffer_.size() / sizeof(T); }

  /// As `Buffer`'s.
  void write(std::span<const T> values) { buffer_.write(std::as_bytes(values)); }
  void read(std::span<T> values) const { buffer_.read(std::as_writable_bytes(values)); }
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size());
    read(values);
    return values;
  }

 private:
  Buffer buffer_;
};

template <class T>
Tensor(const Device&, const std::vector<T>&) -> Tensor<T>;

}  // namespace flashcnn
