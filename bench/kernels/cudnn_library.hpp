// Calls into cuDNN, which is loaded when first needed: a build needs only its headers, and runs
// with whichever copy the host has, or with none.
#pragma once

#include <cudnn.h>

#include <array>

#include "bench/kernels/probes.hpp"
#include "kernels/common/shared_library.hpp"

#define FLASHCNN_CUDNN_FUNCTION(name) FLASHCNN_LIBRARY_FUNCTION("libcudnn.so.9", name)
#define FLASHCNN_CUDNN(name, ...) \
  ::flashcnn::bench::cudnn::check(FLASHCNN_CUDNN_FUNCTION(name)(__VA_ARGS__), #name)

namespace flashcnn::bench::cudnn {

inline void check(cudnnStatus_t status, const char* function) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> cause{};
  FLASHCNN_CUDNN_FUNCTION(cudnnGetLastErrorString)(cause.data(), cause.size());
  fail<DeviceError>("{}: {} {}", function, FLASHCNN_CUDNN_FUNCTION(cudnnGetErrorString)(status),
                    cause.data());
}

inline cudnnDataType_t data_type(const View& view) {
  return view.element == Element::bf16 ? CUDNN_DATA_BFLOAT16 : CUDNN_DATA_FLOAT;
}

}  // namespace flashcnn::bench::cudnn
