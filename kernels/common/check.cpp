#include "kernels/common/check.hpp"

#include "host/core/require.hpp"

namespace flashcnn::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the caller's next check would report it again.
  int driver = 0;
  switch (status) {
    case cudaErrorMemoryAllocation:
      fail<OutOfMemory>(
          "the GPU is out of memory; use a smaller batch or model, or stop what else runs on it");
    case cudaErrorInsufficientDriver:
    case cudaErrorStubLibrary:
      // The runtime gives the same error for no driver as for an old one.
      cudaDriverGetVersion(&driver);
      require<DeviceError>(driver != 0,
                           "no NVIDIA driver is installed; a GPU needs version 580 or later");
      fail<DeviceError>("the NVIDIA driver supports CUDA {}.{}; update it to version 580 or later",
                        driver / 1000, driver % 1000 / 10);
    case cudaErrorNoDevice:
      fail<DeviceError>("the driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      fail<DeviceError>(
          "this build has no kernels for this GPU; build again with "
          "-DCMAKE_CUDA_ARCHITECTURES=native, which needs compute capability 7.5 or more");
    case cudaErrorUnsupportedPtxVersion:
      fail<DeviceError>("the NVIDIA driver is older than the CUDA Toolkit; update the driver");
    default:
      fail<DeviceError>("CUDA failed: {} ({})", cudaGetErrorString(status),
                        cudaGetErrorName(status));
  }
}

}  // namespace flashcnn::cuda
