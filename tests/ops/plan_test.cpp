#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <flashcnn/plan.hpp>
#include <flashcnn/tensor.hpp>

#include "tests/support/throws.hpp"

namespace flashcnn::testing {
namespace {

TEST(Plan, RefusesWhatCannotRun) {
  const Device device = Device::reference();
  const auto conv = [&](const Conv2dShape& shape, std::string_view variant = {}) {
    return [=] { return Plan<Conv2dForward>(device, shape, {.variant = variant}); };
  };
  EXPECT_THAT(conv({.batch = 0}), throws_with_message("positive"));
  EXPECT_THAT(conv({.input = {2, 2}, .window = {3, 3}}), throws_with_message("does not fit"));
  EXPECT_THAT(conv({.batch = 1 << 20, .in_channels = 64, .input = {28, 28}}),
              throws_with_message("2^31"));
  EXPECT_THAT(conv({}, "winograd"), throws_with_message("it has reference"));
  EXPECT_THAT([&] { return Plan<ConvPoolForward>(device, {}); }, throws_with_message("too small"));
  float number = 0;
  const LossAndGradient untold{.scores = &number, .losses = &number, .score_gradient = &number};
  EXPECT_THAT([&] { Plan<LossAndGradient>(device, {.loss = Loss::mse})(untold); },
              throws_with_message("labels or targets"));
  EXPECT_THAT([] { return Device::named("cuda:x"); }, throws_with_message("auto, cuda"));
}

TEST(Tensor, StartsAtZeroAndChecksCopies) {
  Tensor<float> tensor(Device::cpu(), 3);
  tensor.write(std::array{1.0F, 2.0F});
  EXPECT_THAT(tensor.to_vector(), ::testing::ElementsAre(1, 2, 0));
  EXPECT_THAT([&] { tensor.write(std::vector<float>(4)); }, throws_with_message("16 bytes"));
}

}  // namespace
}  // namespace flashcnn::testing
