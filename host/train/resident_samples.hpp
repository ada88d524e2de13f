#pragma once

#include <flashcnn/dataset.hpp>
#include <flashcnn/tensor.hpp>

#include "common/batch.hpp"

namespace flashcnn {

// Samples where a device can read them: copied to a GPU, and left in place for the CPU.
class ResidentSamples {
 public:
  ResidentSamples(Device device, const Samples& samples);

  // Keeps the memory that it has, where that is enough.
  void assign(const Samples& samples);

  [[nodiscard]] const Samples& host() const { return host_; }
  [[nodiscard]] const SampleArrays& arrays() const { return arrays_; }

 private:
  Device device_;
  Samples host_;
  SampleArrays arrays_;
  Buffer inputs_, truth_;
};

}  // namespace flashcnn
