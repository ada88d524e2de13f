#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <set>

#include <flashcnn/plan.hpp>
#include <flashcnn/tensor.hpp>

#include "host/cuda/handles.hpp"
#include "tests/support/op_arguments.hpp"
#include "tests/support/op_shapes.hpp"
#include "tests/support/throws.hpp"
#include "tests/support/training.hpp"

namespace flashcnn::testing {
namespace {

// A statically linked runtime would bypass the simulator without a word.
TEST(CudaDevice, IsTheSimulatorExactlyWhenThatIsPreloaded) {
  const Device device = Device::cuda();
  std::cout << "kernels run on: " << device.description << "\n";
  const char* preloaded = std::getenv("LD_PRELOAD");
  EXPECT_EQ(
      device.description.starts_with("ptxsim"),
      preloaded != nullptr && std::string_view(preloaded).find("ptxsim") != std::string::npos);
  EXPECT_EQ(Device::automatic().backend, Backend::cuda);
}

TEST(CudaDevice, FailuresNameTheRemedy) {
  const Device device = Device::cuda();
  EXPECT_THAT([&] { return Buffer(device, 2 * device.memory_bytes); },
              throws_with_message<OutOfMemory>("smaller batch"));
  EXPECT_EQ(Tensor<int>(device, 1).to_vector(), std::vector{0}) << "the device is still usable";
  EXPECT_THAT([] { return Device::cuda(99); }, throws_with_message<DeviceError>("no cuda:99"));
  EXPECT_THAT([] { cuda::check(cudaErrorInsufficientDriver); },
              throws_with_message<DeviceError>("580"));
  EXPECT_THAT([] { cuda::check(cudaErrorNoDevice); },
              throws_with_message<DeviceError>("nvidia-smi"));
  EXPECT_THAT([] { cuda::check(cudaErrorNoKernelImageForDevice); },
              throws_with_message<DeviceError>("CMAKE_CUDA_ARCHITECTURES"));
}

// For the simulator, with a few megabytes.
TEST(SmallGpu, RefusesDataThatDoesNotFitBeforeTraining) {
  const Device device = Device::cuda();
  const ImageShape shape{1, 8, 8};
  const std::size_t count = device.memory_bytes / shape.size();
  Dataset data = patterned_data(shape, 2, 4, 0);
  data.test = Samples(shape, std::vector<std::uint8_t>(count * shape.size()),
                      std::vector<std::int32_t>(count));
  EXPECT_THAT(
      [&] { return Trainer(Model("logistic", shape, 2), data, {}, {device, EngineKind::layered}); },
      throws_with_message<OutOfMemory>("use fewer samples, or the CPU"));
}

// Each variant, on the first test shape that it accepts.
template <class Op>
void expect_graphs_repeat_calls(const Device& device) {
  const cuda::OwnedStream stream = cuda::make_stream();
  std::set<std::string_view> tried;
  for (const auto& shape : test_shapes<typename Op::Shape>()) {
    if constexpr (requires { shape.pooled(), &Op::argmax; }) {
      if (shape.pooled().area() == 0) continue;
    }
    for (const std::string_view variant : Plan<Op>::variants(device, shape)) {
      if (!tried.insert(variant).second) continue;
      const Plan<Op> plan(device, shape, {.variant = variant});
      const Buffer scratch(device, plan.scratch_bytes());
      Operands called(device, {});
      Operands replayed(device, {});
      const Op op = bind<Op>(shape, replayed).op;
      const auto graph =
          cuda::capture(stream.get(), [&] { plan(op, scratch.data(), stream.get()); });
      cuda::check(cudaGraphLaunch(graph.get(), stream.get()));
      plan(bind<Op>(shape, called).op, scratch.data(), stream.get());
      device.synchronize(stream.get());
      EXPECT_EQ(replayed.outputs()[0].values, called.outputs()[0].values)
          << Op::name << ", " << variant;
    }
  }
}

// Capture fails if an op allocates, waits or uses another stream.
TEST(CudaOps, EveryVariantCanBeCaptured) {
  std::apply(
      []<class... Ops>(const Ops&...) { (expect_graphs_repeat_calls<Ops>(Device::cuda()), ...); },
      AllOps{});
}

TEST(CudaOps, TakeMoreImagesThanAGridHasRows) {
  constexpr int kBatch = 70'000;
  const Device device = Device::cuda();
  const Tensor input(device, std::vector<float>(kBatch, 2));
  const Tensor<float> output(device, kBatch);
  const Plan<Conv2dForward> conv(device, {.batch = kBatch});
  const Buffer scratch(device, conv.scratch_bytes());
  conv({.input = input.data(), .weights = input.data(), .output = output.data()}, scratch.data());
  EXPECT_EQ(output.to_vector(), std::vector<float>(kBatch, 4));
}

TEST(CudaOps, TheRuleFollowsShapeAndPrecision) {
  const Device device = Device::cuda();
  const Conv2dShape first{.batch = 128, .input = {28, 28}, .out_channels = 32, .window = {3, 3}};
  const Conv2dShape second{
      .batch = 128, .in_channels = 32, .input = {13, 13}, .out_channels = 64, .window = {3, 3}};
  EXPECT_EQ(Plan<ConvPoolForward>(device, first).variant(), "single_channel");
  EXPECT_EQ(Plan<ConvPoolForward>(device, second).variant(), "tiled");
  EXPECT_EQ(Plan<ConvPoolForward>(device, second, {Precision::bf16}).variant(),
            device.has_tensor_cores() ? "tensor_core" : "tiled");
}

}  // namespace
}  // namespace flashcnn::testing
