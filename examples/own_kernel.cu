// flashcnn inside a CUDA program that has its own memory, stream and kernel. The kernel feeds one
// of the library's ops, and the reference back end says whether both are right.
#include <cuda_runtime.h>

#include <memory>
#include <random>

#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

constexpr Conv2dShape kConv{
    .batch = 2, .in_channels = 3, .input = {10, 10}, .out_channels = 4, .window = {3, 3}};
constexpr Pool2dShape kPool{
    .batch = kConv.batch, .channels = kConv.out_channels, .input = kConv.output()};

// A block per output plane, and a thread per pixel.
__global__ void custom_conv(Conv2dShape shape, const float* input, const float* weights,
                            float* output) {
  const float* tap = weights + blockIdx.x * shape.filter_size();
  float sum = 0;
  for (int channel = 0; channel < shape.in_channels; ++channel) {
    const float* plane = input + (blockIdx.y * shape.in_channels + channel) * shape.input.area();
    for (int row = 0; row < shape.window.rows; ++row) {
      for (int column = 0; column < shape.window.columns; ++column) {
        sum += *tap++ * plane[(threadIdx.y + row) * shape.input.columns + threadIdx.x + column];
      }
    }
  }
  output[((blockIdx.y * gridDim.x + blockIdx.x) * blockDim.y + threadIdx.y) * blockDim.x +
         threadIdx.x] = sum;
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw DeviceError(cudaGetErrorString(status));
}

template <class T>
auto allocate(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return std::unique_ptr<T, decltype(&cudaFree)>(memory, cudaFree);
}

auto upload(const std::vector<float>& values, cudaStream_t stream) {
  auto memory = allocate<float>(values.size());
  check(cudaMemcpyAsync(memory.get(), values.data(), values.size() * sizeof(float),
                        cudaMemcpyDefault, stream));
  return memory;
}

// Their sums are exact in any order, so a right kernel matches the reference to the last bit.
std::vector<float> small_integers(int count, std::minstd_rand& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() % 7) - 3;
  return values;
}

void compare(const char* name, const float* result, const std::vector<float>& expected,
             cudaStream_t stream) {
  std::vector<float> values(expected.size());
  check(cudaMemcpyAsync(values.data(), result, values.size() * sizeof(float), cudaMemcpyDefault,
                        stream));
  check(cudaStreamSynchronize(stream));
  std::printf("%s, distance from the reference: %g\n", name,
              compute_max_difference(values, expected));
  if (values != expected) throw Error(std::string(name) + " is wrong");
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Device& gpu = arguments.execution.device;
  if (gpu.backend != Backend::cuda) throw DeviceError("this example needs a CUDA device");
  std::minstd_rand random;
  const std::vector<float> images = small_integers(kConv.input_count(), random);
  const std::vector<float> filters = small_integers(kConv.weight_count(), random);

  // On the reference back end, the same ops take host pointers.
  std::vector<float> maps(kConv.output_count());
  std::vector<float> pooled(kPool.output_count());
  std::vector<std::uint8_t> winners(kPool.output_count());
  Plan<Conv2dForward>(Device::reference(), kConv)(
      {.input = images.data(), .weights = filters.data(), .output = maps.data()});
  Plan<MaxPoolForward>(Device::reference(), kPool)(
      {.input = maps.data(), .output = pooled.data(), .argmax = winners.data()});
  show("The first image's maps, by the reference", maps,
       {kConv.out_channels, kPool.input.rows, kPool.input.columns});

  check(cudaSetDevice(gpu.index));
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_owner(stream,
                                                                                cudaStreamDestroy);
  const Plan<Conv2dForward> conv(gpu, kConv);
  const Plan<MaxPoolForward> pool(gpu, kPool);
  const auto scratch = allocate<std::byte>(std::max(conv.scratch_bytes(), pool.scratch_bytes()));
  const auto input = upload(images, stream);
  const auto weights = upload(filters, stream);
  const auto library_maps = allocate<float>(maps.size());
  const auto custom_maps = allocate<float>(maps.size());
  const auto output = allocate<float>(pooled.size());
  const auto argmax = allocate<std::uint8_t>(winners.size());

  // Nothing here waits: the stream alone keeps the order.
  conv({.input = input.get(), .weights = weights.get(), .output = library_maps.get()},
       scratch.get(), stream);
  custom_conv<<<dim3(kConv.out_channels, kConv.batch), dim3(kPool.input.columns, kPool.input.rows),
                0, stream>>>(kConv, input.get(), weights.get(), custom_maps.get());
  check(cudaGetLastError());
  pool({.input = custom_maps.get(), .output = output.get(), .argmax = argmax.get()}, scratch.get(),
       stream);

  compare("flashcnn's convolution", library_maps.get(), maps, stream);
  compare("own kernel", custom_maps.get(), maps, stream);
  compare("own kernel, then flashcnn's pooling", output.get(), pooled, stream);
}
