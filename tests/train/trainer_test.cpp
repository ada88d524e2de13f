// What the training loop promises, on every engine of every back end.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "tests/support/throws.hpp"
#include "tests/support/training.hpp"
#include "tests/train/target.hpp"

namespace flashcnn::testing {
namespace {

class Training : public ::testing::TestWithParam<Target> {
 protected:
  const Execution execution = GetParam().execution();
  TrainingCase run{kTinyModel,
                   patterned_data({1, 8, 8}, 3, 43, 12),
                   {.epochs = 3,
                    .batch = 4,
                    .learning_rate = 0.02,
                    .schedule = Schedule::triangle,
                    .shift = 1,
                    .seed = 5}};

  static Outcome outcome_of(Trainer& trainer) {
    return {{}, trainer.checkpoint(), trainer.test_scores()};
  }
};

TEST_P(Training, LearnsAndCountsEverySample) {
  run.recipe.shift = 0;
  run.recipe.validation = 0.2;
  run.recipe.epochs = 10;
  Trainer trainer = run.trainer(execution);
  int epochs = 0;
  EXPECT_TRUE(trainer.fit({.on_epoch = [&](const EpochRecord& record) {
    EXPECT_EQ(record.epoch, ++epochs);
    EXPECT_EQ(record.training.count, 34);
    EXPECT_EQ(record.validation->count, 9);
  }}));
  ASSERT_EQ(epochs, 10);
  EXPECT_GT(trainer.history().front().training.mistakes,
            trainer.history().back().training.mistakes);
  EXPECT_EQ(trainer.test_scores().accuracy(run.data.test), 1);
}

TEST_P(Training, ResumesBitForBitFromEveryStop) {
  std::optional<Checkpoint> saved;
  for (bool finished = false; !finished;) {
    Trainer trainer = run.trainer(execution);
    if (saved) trainer.resume(*saved);
    // A new trainer's first call is a single step, so this stops inside epochs.
    finished = trainer.fit({.on_progress = [](const Progress& p) { return p.so_far.count > 8; }});
    saved = trainer.checkpoint();
    if (finished) {
      EXPECT_TRUE(identical(outcome_of(trainer), run_case(run, execution)));
    }
  }
}

TEST_P(Training, RestartsAsANewTrainerWould) {
  run.recipe.epochs = 1;
  Trainer trainer = run.trainer(execution);
  trainer.fit();
  const Outcome first = outcome_of(trainer);
  run.recipe.seed = 6;
  run.recipe.optimizer = Optimizer::sgd;
  trainer.restart(run.recipe);
  trainer.fit();
  EXPECT_TRUE(identical(outcome_of(trainer), run_case(run, execution)));
  EXPECT_FALSE(identical(outcome_of(trainer), first));
}

TEST_P(Training, StopsAtANanInTheData) {
  std::vector<float> values(4 * 64, 0.5F);
  values[64 + 27] = NAN;
  run.data = {Samples({1, 8, 8}, values, {0, 1, 2, 0})};
  Trainer trainer = run.trainer(execution);
  EXPECT_THAT([&] { trainer.fit({.on_epoch = [](const EpochRecord&) { FAIL(); }}); },
              throws_with_message<Diverged>("not finite"));
  EXPECT_THROW(static_cast<void>(trainer.checkpoint()), Diverged);
}

TEST_P(Training, ANetworkPredictsAsItsTrainerDid) {
  run.recipe.epochs = 1;
  Trainer trainer = run.trainer(execution);
  trainer.fit();
  Network network(trainer.checkpoint(),
                  {execution.device, execution.engine, trainer.placement().precision});
  EXPECT_EQ(network.predict(run.data.test).values, trainer.test_scores().values);
  EXPECT_EQ(network.predict({}).count(), 0);
  EXPECT_THAT([&] { network.predict(patterned_data({1, 9, 8}, 3, 3, 0).train); },
              throws_with_message("1x9x8"));
}

FLASHCNN_TEST_ON_EVERY_TARGET(Training);

TEST(Trainer, RefusesWhatDoesNotFitTogether) {
  const Dataset data = patterned_data({1, 4, 4}, 3, 6, 0);
  const auto make = [&](const char* layers, const Recipe& recipe = {},
                        const Execution& execution = {Device::cpu()}) {
    return [=] { return Trainer(Model(layers, {1, 4, 4}), data, recipe, execution); };
  };
  EXPECT_THAT(make("flatten dense(2)"), throws_with_message("3 classes, but the model has 2"));
  EXPECT_THAT(make("flatten"), throws_with_message("no weights"));
  EXPECT_THAT(make("logistic", {.batch = 0}), throws_with_message("batch"));
  EXPECT_THAT(make("logistic", {.learning_rate = NAN}), throws_with_message("learning rate"));
  EXPECT_THAT(make("mlp", {.init = Init::class_mean}), throws_with_message("class-mean"));
  EXPECT_THAT(make("mlp", {.init = Init::edges}), throws_with_message("at least 3x3"));
  EXPECT_THAT(make("mlp", {}, {Device::cpu(), {}, Precision::bf16}),
              throws_with_message<DeviceError>("bf16"));

  Trainer other(Model("logistic", {1, 4, 4}), patterned_data({1, 4, 4}, 3, 6, 0, 2), {},
                {Device::cpu()});
  EXPECT_THAT([&] { other.resume(make("logistic")().checkpoint()); },
              throws_with_message("other samples"));
}

TEST(Trainer, ClassMeansHaveUnitLength) {
  const Samples samples({2, 1, 1}, std::vector<float>{3, 0, 3, 8, 0, 2}, {0, 0, 1});
  const Trainer trainer(Model("dense(2)", {2, 1, 1}), {samples}, {.init = Init::class_mean},
                        {Device::reference()});
  EXPECT_THAT(trainer.checkpoint().weights, ::testing::ElementsAre(0.6F, 0.8F, 0, 1, 0, 0));
}

TEST(Trainer, EdgeFiltersIgnoreBrightnessAndTurn) {
  const Model model("conv(8,5) flatten dense(3)", {2, 5, 5});
  const Trainer trainer(model, patterned_data(model.input(), 3, 3, 0), {.init = Init::edges},
                        {Device::reference()});
  const std::vector<float> weights = trainer.checkpoint().weights;
  const auto filter = [&](int index) { return std::span(weights).subspan(index * 50, 50); };
  for (int index = 0; index < 8; ++index) {
    const std::span taps = filter(index);
    EXPECT_NEAR(std::reduce(taps.begin(), taps.end()), 0, 1e-6);
    EXPECT_NEAR(std::inner_product(taps.begin(), taps.end(), taps.begin(), 0.0), 2, 1e-6);
  }
  for (int tap = 0; tap < 25; ++tap) {
    const int transposed = tap % 5 * 5 + tap / 5;
    EXPECT_NEAR(filter(1)[tap], filter(0)[transposed], 1e-6);
    EXPECT_NEAR(filter(2)[tap], -filter(0)[tap], 1e-6);
    EXPECT_NEAR(filter(6)[tap], filter(4)[transposed], 1e-6);
  }
}

TEST(Trace, ShowsEveryLayer) {
  using ::testing::ElementsAre;
  const Model model("conv(1,1) relu dropout(0.5) maxpool(1x2)", {1, 1, 2});
  EXPECT_THAT(
      trace(model, std::array{2.0F, -3.0F}, std::array{1.0F, 4.0F}),
      ElementsAre(ElementsAre(-1, 5), ElementsAre(0, 5), ElementsAre(0, 5), ElementsAre(5)));
  const auto trace_two = [&] { return trace(model, std::vector<float>(2), std::vector<float>(4)); };
  EXPECT_THAT(trace_two, throws_with_message("the input has 4 numbers"));
}

TEST(Scores, SurviveHugeValues) {
  const Scores scores{2, Loss::softmax, {1e4F, -1e4F}};
  EXPECT_THAT(scores.probabilities(0), ::testing::ElementsAre(1, 0));
  EXPECT_EQ(scores.metrics(Samples({}, std::vector<float>{0}, {1})).loss, 2e4);
}

}  // namespace
}  // namespace flashcnn::testing
