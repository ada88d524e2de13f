// The reference means what PyTorch means. make_fixtures.py wrote the runs that it must repeat.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

#include <flashcnn/names.hpp>
#include <flashcnn/plan.hpp>
#include <flashcnn/trainer.hpp>

namespace flashcnn {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::IsNan;
using ::testing::Pointwise;

constexpr const char* kRuns =
#include "pytorch_runs.inc"
    ;

// The reference stores fp32 between ops: some tens of roundings of numbers up to 2.
constexpr float kTolerance = 5e-6F;

template <class T = float>
std::vector<T> read_list(std::istream& in) {
  std::size_t count = 0;
  in >> count;
  std::vector<T> values(count);
  for (T& value : values) in >> value;
  return values;
}

template <class Enum>
Enum read_name(std::istream& in) {
  std::string name;
  in >> name;
  return from_name<Enum>(name);
}

TEST(Reference, RepeatsPyTorchsTrainingRuns) {
  std::istringstream in(kRuns);
  int runs = 0;
  for (std::string layers; std::getline(in >> std::ws, layers); ++runs) {
    ImageShape shape;
    Recipe recipe{.epochs = 2, .batch = 3, .learning_rate = 0.05, .warmup = 0.3, .shuffle = false};
    bool real_targets = false;
    in >> shape.channels >> shape.rows >> shape.columns;
    recipe.loss = read_name<Loss>(in);
    in >> recipe.label_smoothing;
    recipe.optimizer = read_name<Optimizer>(in);
    recipe.schedule = read_name<Schedule>(in);
    in >> recipe.momentum >> recipe.weight_decay >> real_targets;
    SCOPED_TRACE(layers + ", " + std::string(name_of(recipe.loss)));

    const std::vector<float> inputs = read_list(in);
    const Samples samples = real_targets ? Samples::with_targets(shape, inputs, read_list(in))
                                         : Samples(shape, inputs, read_list<std::int32_t>(in));
    Trainer trainer(Model(layers, shape), {samples, samples}, recipe, {Device::reference()});
    trainer.restart(read_list(in));
    trainer.fit();

    std::vector<float> losses;
    for (const EpochRecord& epoch : trainer.history()) losses.push_back(epoch.training.loss);
    EXPECT_THAT(losses, Pointwise(FloatNear(kTolerance), read_list(in)));
    EXPECT_THAT(trainer.checkpoint().weights, Pointwise(FloatNear(kTolerance), read_list(in)));
    EXPECT_THAT(trainer.test_scores().values, Pointwise(FloatNear(kTolerance), read_list(in)));
  }
  EXPECT_EQ(runs, 8);
}

TEST(Reference, LetsNanThroughReluAndPooling) {
  const std::vector<float> input = {1, NAN, -1, -2, 3, 2, -3, -1};
  std::vector<float> output(input.size());
  Plan<ReluForward>(Device::reference(), {8})({input.data(), output.data()});
  EXPECT_THAT(output, ElementsAre(1, IsNan(), 0, 0, 3, 2, 0, 0));

  std::vector<std::uint8_t> argmax(2);
  output.resize(2);
  Plan<MaxPoolForward>(Device::reference(),
                       {.input = {2, 4}})({input.data(), output.data(), argmax.data()});
  EXPECT_THAT(output, ElementsAre(IsNan(), -1));
  EXPECT_THAT(argmax, ElementsAre(1, 0));
}

}  // namespace
}  // namespace flashcnn
