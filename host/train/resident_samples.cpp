#include "host/train/resident_samples.hpp"

#include "host/core/engine.hpp"
#include "host/core/require.hpp"

namespace flashcnn {
namespace {

template <class T>
const T* upload(const Device& device, std::span<const T> column, Buffer& buffer) {
  if (column.empty()) return nullptr;
  if (buffer.size() < column.size_bytes()) {
    try {
      buffer = {};
      buffer = {device, column.size_bytes()};
    } catch (const OutOfMemory&) {
      fail<OutOfMemory>(
          "{} MB of samples do not fit the free memory of {}; use fewer samples, or the CPU",
          column.size_bytes() / 1'000'000, device.description);
    }
  }
  buffer.write(std::as_bytes(column));
  return static_cast<const T*>(buffer.data());
}

}  // namespace

ResidentSamples::ResidentSamples(Device device, const Samples& samples)
    : device_(std::move(device)) {
  assign(samples);
}

void ResidentSamples::assign(const Samples& samples) {
  host_ = samples;
  arrays_ = host_arrays(samples);
  if (device_.backend != Backend::cuda) return;
  arrays_.pixels = upload(device_, samples.pixels(), inputs_);
  arrays_.values = upload(device_, samples.values(), inputs_);
  arrays_.labels = upload(device_, samples.labels(), truth_);
  arrays_.targets = upload(device_, samples.targets(), truth_);
}

}  // namespace flashcnn
