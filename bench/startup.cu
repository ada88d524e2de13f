// The least that a CUDA process does: it initialises the driver and a context, and runs one kernel.
// Its wall time is the baseline for that of `flashcnn train`.
#include <cstdio>

namespace {

__global__ void do_nothing() {}

}  // namespace

int main() {
  do_nothing<<<1, 1>>>();
  cudaError_t status = cudaGetLastError();
  if (status == cudaSuccess) status = cudaDeviceSynchronize();
  if (status == cudaSuccess) return 0;
  std::fprintf(stderr, "cuda_startup: %s\n", cudaGetErrorString(status));
  return 1;
}
