// Every instruction set that this machine can run, against the reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include <flashcnn/plan.hpp>

#include "host/cpu/kernels.hpp"
#include "tests/support/conformance.hpp"
#include "tests/support/random_int_generator.hpp"
#include "tests/support/training.hpp"

namespace flashcnn::testing {
namespace {

// Three threads, so that work is cut unevenly.
std::vector<Device> each_instruction_set() {
  std::vector<Device> all;
  for (const cpu::Kernels* kernels : cpu::instruction_sets()) {
    all.push_back(Device::cpu(3));
    all.back().description = kernels->name;
  }
  return all;
}

void expect_tracks_reference(const TrainingCase& run) {
  const Outcome expected = run_case(run, {Device::reference()});
  for (const Device& device : each_instruction_set()) {
    EXPECT_TRUE(tracks(run_case(run, {device, EngineKind::fused}), expected, kFp32RunTolerance))
        << run << ", " << device.description;
  }
}

// The samples with all but so many small spots, anywhere in each, painted `background`. Only
// the last channel has that value, and the others are black.
Samples mostly_blank(const Samples& samples, std::uint8_t background, int spots) {
  const ImageShape shape = samples.shape();
  RandomIntGenerator rng(background + 1);
  std::vector<std::uint8_t> pixels(samples.pixels().size());
  for (int sample = 1; sample <= samples.count(); ++sample) {
    const int area = shape.extent().area();
    std::fill_n(&pixels[sample * shape.size() - area], area, background);
  }
  for (int spot = 0; spot < spots * samples.count(); ++spot) {
    const int start = spot / spots * shape.size() + rng(0, shape.size() - 2);
    std::copy_n(&samples.pixels()[start], 2, &pixels[start]);
  }
  return {shape, pixels, {samples.labels().begin(), samples.labels().end()}};
}

Dataset mostly_blank(const Dataset& data, std::uint8_t background, int spots) {
  return {mostly_blank(data.train, background, spots), mostly_blank(data.test, background, spots)};
}

TEST(InstructionSets, TheDescriptionChoosesOne) {
  EXPECT_EQ(Device::cpu().description, cpu::instruction_sets().front()->name);
  for (const Device& device : each_instruction_set()) {
    EXPECT_EQ(cpu::kernels_for(device).name, device.description);
  }
}

TEST(InstructionSets, OpsMatchReference) {
  for (const Device& device : each_instruction_set()) {
    SCOPED_TRACE(device.description);
    for (const VariantName& name : all_variants(Backend::cpu)) {
      EXPECT_GT(expect_matches_reference(device, name), 0) << name;
    }
  }
}

// `Op` is within `roundoffs` of `exact`, relatively, from the tiniest inputs to the infinite.
template <class Op>
void expect_accurate(double (*exact)(double), double roundoffs) {
  std::vector<float> inputs = {0, INFINITY, -INFINITY};
  for (int step = -30'000; step <= 30'000; ++step) {
    const auto x = static_cast<float>(std::pow(10, step / 1000.0));
    inputs.insert(inputs.end(), {x, -x});
  }
  std::vector<float> outputs(inputs.size());
  for (const Device& device : each_instruction_set()) {
    Plan<Op>(device, {static_cast<int>(inputs.size())})({inputs.data(), outputs.data()});
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const double expected_value = exact(inputs[i]);
      ASSERT_NEAR(outputs[i], expected_value,
                  roundoffs * 0x1p-24 * std::abs(expected_value) + FLT_MIN)
          << Op::name << " of " << inputs[i] << ", " << device.description;
      ASSERT_LE(std::abs(outputs[i]), 1);
    }
  }
}

TEST(InstructionSets, ActivationsAreAccurateEverywhere) {
  expect_accurate<TanhForward>([](double x) { return std::tanh(x); }, 8);
  expect_accurate<SigmoidForward>([](double x) { return 1 / (1 + std::exp(-x)); }, 8);
}

TEST(InstructionSets, PresetsMatchReference) {
  for (const Preset& preset : presets()) expect_tracks_reference(preset_case(preset.name, 3, 2));
}

TEST(InstructionSets, RandomModelsTrackReference) {
  for (unsigned seed = 0; seed < 150; ++seed) expect_tracks_reference(random_case(seed));
}

TEST(InstructionSets, SkippingBackgroundsAndZerosTracksReference) {
  constexpr std::array kModels = {
      "conv(6,5,pad=2) relu maxpool(2) conv(7,2x3,stride=2x1) relu maxpool(2) flatten dense(5)",
      "conv(13,3) relu conv(12,3) relu maxpool(2) flatten dense(5)",
      "conv(17,3,pad=1) tanh conv(19,3,pad=1) sigmoid dropout(0.2) flatten dense(5)",
      "conv(7,5,pad=2) tanh avgpool(2) conv(19,3) sigmoid maxpool(2) flatten dense(5)",
      "conv(16,2) sigmoid conv(24,5) tanh avgpool(2) flatten dense(5)",
      "conv(9,3,stride=2,pad=1) relu conv(40,3,stride=2,pad=1) relu dropout(0.2) flatten dense(5)",
      "conv(24,1) relu conv(40,4) relu avgpool(2) flatten dense(5)",
      "conv(9,3) relu maxpool(3,stride=2) conv(21,2) relu avgpool(2) flatten dense(5)",
      "dropout(0) conv(4,3,pad=1) relu dropout(0) avgpool(2) flatten dense(5)",
      "flatten dense(330) relu dropout(0.8) dense(101) relu dropout(0.6) dense(5)",
  };
  for (const char* model : kModels) {
    for (const std::uint8_t background : {0, 90}) {
      TrainingCase run = preset_case("mlp", 1, 4);
      run.model = model;
      // Wider than the foreground mask.
      run.data = mostly_blank(patterned_data({2, 19, 37}, 5, 6, 3), background, 6);
      expect_tracks_reference(run);
    }
  }
}

TEST(InstructionSets, RandomModelsOnPlainBackgroundsTrackReference) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    TrainingCase run = random_case(seed);
    if (run.data.train.pixels().empty()) continue;
    run.data = mostly_blank(run.data, seed % 2 == 0 ? 0 : 90, static_cast<int>(seed % 3));
    expect_tracks_reference(run);
  }
}

// A filter of zeros gives the same output everywhere, and each pixel still its own gradient.
TEST(InstructionSets, PixelsThatAreEqualByChanceKeepTheirGradients) {
  TrainingCase run = preset_case("mlp", 1, 4);
  run.model = "conv(2,3) tanh conv(4,3) tanh avgpool(2) flatten dense(3)";
  run.data = mostly_blank(patterned_data({1, 14, 14}, 3, 4, 3), 0, 3);
  const auto blinded_run = [&](const Execution& execution) {
    Trainer trainer = run.trainer(execution);
    Checkpoint start = trainer.checkpoint();
    std::fill_n(start.weights.begin(), start.model.layers().front().weight_count(), 0.0F);
    trainer.resume(start);
    trainer.fit();
    return Outcome{start.weights, trainer.checkpoint(), trainer.test_scores()};
  };
  const Outcome expected = blinded_run({Device::reference()});
  for (const Device& device : each_instruction_set()) {
    EXPECT_TRUE(tracks(blinded_run({device}), expected, kFp32RunTolerance)) << device.description;
  }
}

// Large tiles pay only if a shard has many images. It takes several at once, or a part of one.
TEST(InstructionSets, LargeTilesTrackReference) {
  constexpr std::array kModels = {
      "conv(17,1) tanh conv(19,3,pad=1) tanh flatten dense(5)",
      "conv(9,2,stride=2) tanh conv(17,5) sigmoid avgpool(2) flatten dense(5)",
      "conv(16,2,stride=2) relu conv(24,5,pad=1) tanh maxpool(2) flatten dense(5)",
  };
  for (const char* model : kModels) {
    TrainingCase run = preset_case("mlp", 1, 29);
    run.model = model;
    run.data = patterned_data({1, 23, 21}, 5, 31, 2);
    expect_tracks_reference(run);
  }
}

// What random models are too small or too orderly to reach.
TEST(InstructionSets, UnusualModelsTrackReference) {
  constexpr std::array kModels = {
      // the Winograd algorithm, with odd sides, odd channels, padding and several blocks of tiles.
      "conv(17,3,pad=1) tanh conv(19,3,pad=2) relu conv(33,3) relu maxpool(2) flatten dense(5)",
      "conv(16,1) conv(16,3,bias=0) sigmoid avgpool(3) flatten dense(5)",
      "conv(13,1) conv(14,5,pad=2) relu conv(20,5,pad=1) relu maxpool(2) flatten dense(5)",
      // A patch wider and taller than the registers.
      "conv(50,2) relu conv(9,7x6,pad=2) relu maxpool(2) flatten dense(5)",
      // More pooled pixels than a band, and strides under pooling.
      "conv(4,1,pad=9) conv(9,3,pad=1) relu maxpool(2) conv(8,3,stride=2) relu maxpool(2) "
      "flatten dense(5)",
      // No dense layer, so the logits are an image.
      "conv(6,3) relu maxpool(2) conv(3,5x4)",
      // Pooling first, and a convolution after flattening and after a dense layer.
      "maxpool(2) conv(3,3) flatten conv(7,3,pad=1) relu flatten dense(9) conv(2,2,pad=1) "
      "avgpool(2) flatten dense(5)",
      // Elementwise layers that cannot work in place.
      "tanh dropout(0.2) conv(5,3) relu sigmoid dropout(0.3) dropout(0.1) relu flatten tanh "
      "dense(70) relu relu dense(5) dropout(0.2)",
  };
  for (const char* model : kModels) {
    TrainingCase run = preset_case("mlp", 1, 3);
    run.model = model;
    run.data = patterned_data({2, 17, 15}, 5, 5, 2);
    expect_tracks_reference(run);
  }
}

}  // namespace
}  // namespace flashcnn::testing
