#include <cmath>
#include <numeric>

#include <flashcnn/files.hpp>

#include "tests/io/temporary_directory.hpp"

namespace flashcnn {
namespace {

using ::testing::ElementsAre;
using CheckpointFile = TemporaryDirectory;

const fs::path kFixtures = FIXTURES;

// No field has its default, and no two of a type are equal.
Checkpoint example() {
  const auto counting_from = [](float first) {
    std::vector<float> numbers(14);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
  };
  return {.model = Model("conv(2,1x2) relu flatten dense(2,bias=0)", {1, 2, 2}),
          .weights = counting_from(0.5F),
          .class_names = {"café", "6\" nail"},
          .recipe = {.epochs = 3,
                     .batch = 5,
                     .loss = Loss::sigmoid,
                     .label_smoothing = 0.1,
                     .optimizer = Optimizer::adamw,
                     .learning_rate = 0.02,
                     .momentum = 0.3,
                     .beta1 = 0.4,
                     .beta2 = 0.5,
                     .epsilon = 1e-6,
                     .weight_decay = 0.07,
                     .schedule = Schedule::cosine,
                     .warmup = 0.08,
                     .shift = 1,
                     .validation = 0.25,
                     .shuffle = false,
                     .init = Init::zeros,
                     .seed = UINT64_MAX},
          .history = {{1, {30, 1.0 / 3, 7}, 0.125, Metrics{10, 0.7, 2}}},
          .state = TrainingState{.step = 8,
                                 .first_moment = counting_from(100),
                                 .second_moment = counting_from(200),
                                 .data_fingerprint = UINT32_MAX,
                                 .loss_sum = 0.1 + 0.2,
                                 .mistakes = 4,
                                 .seconds = 0.0625,
                                 .backend = Backend::cuda,
                                 .engine = EngineKind::fused,
                                 .precision = Precision::bf16,
                                 .processors = 132},
          .source = {.location = "/data/set.csv",
                     .label_column = "last",
                     .limit = 40,
                     .held_out = {{0.2, 12345}},
                     .ink_box = 2}};
}

auto fields(const Metrics& m) { return std::tie(m.count, m.loss, m.mistakes); }

auto fields(const EpochRecord& r) {
  return std::tuple_cat(std::tie(r.epoch, r.seconds), fields(r.training),
                        fields(r.validation.value()));
}

auto fields(const TrainingState& s) {
  return std::tie(s.step, s.first_moment, s.second_moment, s.data_fingerprint, s.loss_sum,
                  s.mistakes, s.seconds, s.backend, s.engine, s.precision, s.processors);
}

void expect_equal(const Checkpoint& read, const Checkpoint& expected) {
  EXPECT_TRUE(read.arithmetic == expected.arithmetic);
  EXPECT_TRUE(read.model == expected.model);
  EXPECT_EQ(read.weights, expected.weights);
  EXPECT_EQ(read.class_names, expected.class_names);
  EXPECT_TRUE(read.recipe == expected.recipe);
  EXPECT_TRUE(read.source == expected.source);
  ASSERT_EQ(read.history.size(), 1);
  EXPECT_TRUE(fields(read.history[0]) == fields(expected.history[0]));
  EXPECT_TRUE(fields(read.state.value()) == fields(expected.state.value()));
}

TEST_F(CheckpointFile, KeepsEveryField) {
  Checkpoint checkpoint = example();
  checkpoint.source.location = fs::canonical(write("set.csv", ""));
  checkpoint.source.scale = {16, -0.5, 17};
  checkpoint.source.image_hashes = {0, 0x0123456789ab, 0xffffffffffff};
  checkpoint.arithmetic = {Backend::cuda, EngineKind::fused, Precision::bf16};
  save_checkpoint(checkpoint, directory / "model");
  expect_equal(load_checkpoint(directory / "model"), checkpoint);
}

TEST_F(CheckpointFile, CanBeLoadedWithoutItsState) {
  const Checkpoint read =
      load_checkpoint(kFixtures / "version1.safetensors", CheckpointParts::without_state);
  EXPECT_FALSE(read.state.has_value());
  EXPECT_EQ(read.weights, example().weights);
  EXPECT_EQ(read.history.size(), 1);
}

TEST_F(CheckpointFile, KeepsTensorsLongerThanTheReadersBuffer) {
  Checkpoint large{Model("dense(300) dense(200)", {250, 1, 1}), {}};
  large.weights.resize(large.model.parameter_count());
  std::iota(large.weights.begin(), large.weights.end(), 0.0F);
  save_checkpoint(large, directory / "model");
  EXPECT_EQ(load_checkpoint(directory / "model").weights, large.weights);
}

// Users have files like this one. It is never to be written again.
TEST_F(CheckpointFile, Version1Opens) {
  expect_equal(load_checkpoint(kFixtures / "version1.safetensors"), example());
}

TEST_F(CheckpointFile, NeedsOnlyAModelAndItsWeights) {
  save_checkpoint({example().model, example().weights}, directory / "model");
  const Checkpoint read = load_checkpoint(directory / "model");
  EXPECT_FALSE(read.state.has_value());
  EXPECT_THAT(class_names_of(read), ElementsAre("0", "1"));
}

TEST_F(CheckpointFile, IsRefusedWhereverItIsCut) {
  const std::string whole = read_content(kFixtures / "version1.safetensors");
  for (std::size_t length = 9; length < whole.size(); length += 7) {
    EXPECT_THAT([&] { load_checkpoint(write("cut", whole.substr(0, length))); },
                is_rejected_with("truncated"));
  }
}

TEST_F(CheckpointFile, AnInconsistentOneReplacesNothing) {
  Checkpoint wrong = example();
  wrong.source = {};
  wrong.weights.pop_back();
  EXPECT_THROW(save_checkpoint(wrong, write("model", "old")), InvalidArgument);
  EXPECT_EQ(read_content(directory / "model"), "old");
}

// safetensors.torch.save_file wrote it, with a tensor each of fp32, fp64, fp16 and bf16.
TEST(LoadWeights, ReadsEachTypeThatPyTorchWrites) {
  const Model model("dense(2) relu dense(2)", {1, 1, 1});
  EXPECT_THAT(load_weights(model, kFixtures / "pytorch.safetensors"),
              ElementsAre(0.1F, -2, 0.3F, 4, -1.5F, 65504, 0x1p-24F, INFINITY, 0x1p100F, -0.375F));
}

}  // namespace
}  // namespace flashcnn
