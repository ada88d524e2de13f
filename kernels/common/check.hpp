#pragma once

#include <cuda_runtime_api.h>

namespace flashcnn::cuda {

// Turns a failure into `OutOfMemory` or `DeviceError`, naming the remedy where there is one.
void check(cudaError_t status);

}  // namespace flashcnn::cuda
