#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <flashcnn/model.hpp>

#include "tests/support/throws.hpp"
#include "tests/support/training.hpp"

namespace flashcnn::testing {
namespace {

using ::testing::ElementsAre;

constexpr ImageShape kMnist{1, 28, 28};

TEST(Model, PresetsHaveTheirPublishedSizes) {
  EXPECT_EQ(Model("logistic", kMnist).parameter_count(), 7850);
  EXPECT_EQ(Model("mlp", kMnist).parameter_count(), 101'770);
  EXPECT_EQ(Model("lenet5", kMnist).parameter_count(), 61'706);
  EXPECT_EQ(Model("keras", kMnist).parameter_count(), 34'826);
  EXPECT_EQ(Model("pytorch", kMnist).parameter_count(), 1'199'882);
}

TEST(Model, APresetFitsItselfToTheData) {
  const Model model("keras", {3, 32, 40}, 26);
  EXPECT_EQ(model.outputs(), 26);
  EXPECT_THAT(model.parameters().front().dimensions, ElementsAre(32, 3, 3, 3));
  EXPECT_EQ(model.parameters().back().name, "8.bias");
  EXPECT_THAT(model.parameters()[4].dimensions, ElementsAre(26, 64 * 6 * 8));
}

TEST(Model, APresetFitsImagesOfAnySize) {
  for (const Preset& preset : presets()) {
    for (const ImageShape input : {ImageShape{1, 1, 1}, {1, 8, 8}, {3, 5, 40}, {1, 15, 15}}) {
      EXPECT_EQ(Model(preset.name, input, 4).outputs(), 4) << preset.name;
    }
  }
  EXPECT_EQ(to_string(Model("keras", {1, 8, 8}).layers()[0]), "conv(32,3,pad=1)");
  EXPECT_EQ(to_string(Model("keras", {1, 10, 10}).layers()[0]), "conv(32,3)");
}

TEST(Model, ReadsListsAsPeopleTypeThem) {
  EXPECT_EQ(Model(" conv (8, 3x3, pad = 1),\n relu()\tflatten, dense( 10 ) ", kMnist),
            Model("conv(8,3,pad=1) relu flatten dense(10)", kMnist));
}

TEST(Model, AcceptsPyTorchSpellings) {
  EXPECT_EQ(
      Model("conv(8,3,padding=1,bias=False) maxpool(3,ceil_mode=True) flatten linear(10)", kMnist),
      Model("conv(8,3,pad=1,bias=0) maxpool(3,ceil=1) flatten dense(10)", kMnist));
}

TEST(Model, PrintsWhatItParses) {
  for (unsigned seed = 1; seed <= 50; ++seed) {
    const TrainingCase run = random_case(seed);
    const Model model(run.model, run.data.train.shape());
    EXPECT_EQ(Model(to_string(model), model.input()), model) << run;
  }
}

TEST(Model, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "neither a layer list nor a preset"},
      {"lenet", "logistic, mlp, lenet5"},
      {"relu softmax", "layer 1, 'softmax'"},
      {"conv(8,3 relu", "missing ')'"},
      {"conv(8)", "missing the kernel size"},
      {"conv(8,3,4)", "unexpected argument '4'"},
      {"conv(8,3,ceil=1)", "unknown or repeated option 'ceil'"},
      {"conv(8,3,pad=1,padding=1)", "unknown or repeated option 'pad'"},
      {"flatten linear(784,10)", "input sizes are inferred"},
      {"conv(8,3,bias=2)", "0 or 1"},
      {"conv(0,3)", "positive"},
      {"conv(8,29)", "does not fit"},
      {"conv(8,3,stride=0)", "stride"},
      {"conv(99999999999,3)", "not an integer"},
      {"maxpool(2,pad=2)", "half its window"},
      {"dropout(nan)", "from 0 to 1"},
      {"conv(8,3) dense(10)", "put flatten before it"},
      {"flatten dense(1000000)", "limit"},
      {"conv(1,1,pad=16000000)", "limit"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT([&] { return Model(each.first, kMnist); }, throws_with_message(each.second))
        << each.first;
  }
}

TEST(ScaleRecipe, LeavesMnistAloneAndGivesSmallerDataEnoughSteps) {
  for (const Preset& preset : presets()) {
    EXPECT_TRUE(scale_recipe(preset.recipe, 60'000) == preset.recipe) << preset.name;
    for (const int count : {1, 100, 700, 1617, 20'000, 49'999}) {
      const Recipe recipe = scale_recipe(preset.recipe, count);
      EXPECT_GE(recipe.epochs * ((count + recipe.batch - 1) / recipe.batch), 90)
          << preset.name << " on " << count;
      EXPECT_LE(recipe.epochs * count, 2 * 50'000 * preset.recipe.epochs);
    }
  }
}

}  // namespace
}  // namespace flashcnn::testing
