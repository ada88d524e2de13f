#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "host/cuda/fused/compiler.hpp"
#include "host/cuda/fused/fit.hpp"
#include "host/cuda/fused/launcher.hpp"
#include "host/train/resident_samples.hpp"
#include "tests/cuda/rounded_reference.hpp"
#include "tests/support/bf16_bounds.hpp"
#include "tests/support/throws.hpp"

namespace flashcnn::testing {
namespace {

using namespace cuda::fused;

constexpr const char* kWideLeNet =
    "conv(20,5) relu maxpool(2) conv(50,5) relu maxpool(2) flatten dense(500) relu dense(10)";

// On up to `blocks` of the device's SMs.
Execution fused(int blocks = 1000) {
  Device device = Device::cuda();
  device.processors = std::min(device.processors, blocks);
  return {device, EngineKind::fused};
}

void expect_tracks_references(const TrainingCase& run, const Execution& execution = fused()) {
  const Outcome outcome = run_case(run, execution);
  EXPECT_TRUE(
      tracks(outcome, run_rounded(run, execution.device.processors), kSameRoundingTolerance))
      << run;
  EXPECT_TRUE(tracks_in_bf16(outcome, run_case(run, {Device::reference()}))) << run;
}

bool fits(const Model& model, std::size_t shared_bytes) {
  return !get_unsupported_reason(model, shared_bytes);
}

// A GeForce card cannot hold them all.
std::vector<std::string_view> presets_that_fit() {
  std::vector<std::string_view> names;
  for (const Preset& preset : presets()) {
    if (fits(Model(preset.name, {1, 28, 28}), Device::cuda().shared_bytes))
      names.push_back(preset.name);
  }
  return names;
}

TEST(Fused, HoldsThePresets) {
  for (const char* preset : {"sprint", "logistic", "mlp", "lenet5", "keras"}) {
    EXPECT_EQ(get_unsupported_reason(Model(preset, {1, 28, 28}), 99 << 10), std::nullopt) << preset;
  }
  for (const char* model : {"pytorch", kWideLeNet}) {
    EXPECT_EQ(get_unsupported_reason(Model(model, {1, 28, 28}), 227 << 10), std::nullopt) << model;
  }
}

// On the simulator's four SMs: two images to a block and a block without any, then a batch of two.
TEST(Fused, TracksTheReferenceOnPresets) {
  for (const std::string_view preset : presets_that_fit())
    expect_tracks_references(preset_case(preset, 7, 5));
}

TEST(Fused, TracksTheReferenceWithOneBlock) {
  for (const std::string_view preset : presets_that_fit())
    expect_tracks_references(preset_case(preset, 5, 3), fused(1));
}

TEST(Fused, TracksTheReferenceThroughLargeBatches) {
  expect_tracks_references(preset_case("logistic", 500, 300));
}

TEST(Fused, TracksTheReferenceOnUnusualModels) {
  for (const TrainingCase& run : unusual_cases()) expect_tracks_references(run);
}

// Each takes a path of the planner or the kernel that the presets do not.
class FusedSpecialModel : public ::testing::TestWithParam<std::pair<ImageShape, const char*>> {};

TEST_P(FusedSpecialModel, TracksTheReference) {
  const auto& [shape, model] = GetParam();
  expect_tracks_references(
      {model, patterned_data(shape, 3, 13, 3), preset_case("mlp", 1, 11).recipe}, fused(2));
}

INSTANTIATE_TEST_SUITE_P(
    Nvrtc, FusedSpecialModel,
    ::testing::ValuesIn(std::vector<std::pair<ImageShape, const char*>>{
        // A pooled polyphase input gradient, and a stride that exceeds the kernel size.
        {{3, 19, 17},
         "conv(20,3) sigmoid conv(24,3x4,stride=2,pad=1) relu maxpool(2) dropout(0.25) "
         "conv(5,1x2,stride=3,pad=2) flatten dense(3)"},
        // No im2col, a kernel in several chunks and tap tiles, and logits from a convolution.
        {{9, 6, 22}, "conv(8,1,bias=0) relu conv(9,3x17) relu maxpool(2) conv(3,2x3)"},
        // A convolution's output flattened into another, and a dense layer before a convolution.
        {{1, 7, 7},
         "conv(2,3,stride=2) tanh flatten conv(4,3,pad=1) relu dense(40) relu conv(3,1)"}}));

// Three sharded layers, of which the first has no input gradient, in whole and partial tiles.
TEST(FusedWholeChip, TracksTheReferenceWithShardedLayers) {
  expect_tracks_references(
      {"flatten dense(130) tanh dense(1030) relu dropout(0.25) dense(140) tanh dense(3)",
       patterned_data({1, 33, 33}, 3, 37 + 5, 3), preset_case("mlp", 1, 37).recipe},
      fused(20));
  expect_tracks_references(preset_case(kWideLeNet, 7, 4));
}

class FusedRandomModel : public ::testing::TestWithParam<unsigned> {};

TEST_P(FusedRandomModel, TracksTheReference) {
  TrainingCase run = random_case(GetParam());
  for (unsigned seed = 100 * GetParam();
       !fits(Model(run.model, run.data.train.shape()), Device::cuda().shared_bytes); ++seed) {
    run = random_case(seed);
  }
  expect_tracks_references(run, fused(static_cast<int>(GetParam() % 4 + 1)));
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, FusedRandomModel, ::testing::Range(1U, 9U));

// One epoch through the launcher itself.
Parameters train_epoch(const TrainingCase& run, const GridConfig& config) {
  const Device device = Device::cuda();
  const Checkpoint start = run.trainer({Device::reference()}).checkpoint();
  const StepSchedule schedule{run.recipe, run.data.train.count()};
  const ResidentSamples samples(device, run.data.train);
  FusedLauncher launcher({start.model, schedule}, device, config);
  launcher.load(0, {start.weights});
  MetricAccumulator metrics;
  launcher.train(samples.arrays(), {&schedule, 1}, 0, schedule.steps_per_epoch(), {&metrics, 1});
  return launcher.save(0);
}

TrainingCase make_small_case(int samples, int batch) {
  return {"conv(4,3) relu maxpool(2) conv(5,2) tanh flatten dropout(0.5) dense(3)",
          patterned_data({1, 8, 8}, 3, samples, 300),
          {.batch = batch, .optimizer = Optimizer::sgd, .learning_rate = 0.1, .shift = 1}};
}

// With 132 SMs: two images per block, and a short last batch that leaves some blocks without any.
TEST(FusedWholeChip, TracksTheReference) {
  expect_tracks_references(make_small_case(3 * 140 + 131, 140));
  expect_tracks_references(preset_case("sprint", 9, 6));
}

// The limits allow a few steps, one step, and one pass of a step per launch.
TEST(Fused, SplittingLaunchesForTheWatchdogChangesNoBit) {
  const TrainingCase run = make_small_case(4 * 50 + 19, 50);
  for (const int block_count : {1, 3}) {
    const Parameters expected = train_epoch(run, {1, block_count});
    for (const double cycles : {1.5e6, 5e5, 1.0}) {
      EXPECT_EQ(train_epoch(run, {1, block_count, cycles}).weights, expected.weights)
          << block_count << " blocks, " << cycles << " cycles";
    }
  }
}

// As under MPS, where a process gets fewer SMs than the device reports.
TEST(Fused, UsesOnlyTheBlocksThatCanBeResident) {
  const TrainingCase run = make_small_case(12, 8);
  const int sm_count = Device::cuda().processors;
  EXPECT_EQ(train_epoch(run, {1, sm_count + 3}).weights, train_epoch(run, {1, sm_count}).weights);
}

// After a timeout the blocks race, so the simulator's race detector is off for this test.
TEST(FusedTimeout, EndsInAnError) {
  EXPECT_THAT(
      [] {
        return train_epoch(make_small_case(40, 8),
                           {.max_blocks_per_replica = 4, .max_poll_count = 0});
      },
      throws_with_message<DeviceError>("timed out waiting for its 4 thread blocks"));
}

TEST(Fused, CountsTheCyclesOfEveryStage) {
  const TrainingCase run = make_small_case(8, 4);
  const Device device = Device::cuda();
  const Model model(run.model, run.data.train.shape());
  const StepSchedule schedule{run.recipe, 8};
  const ResidentSamples samples(device, run.data.train);
  FusedLauncher launcher({model, schedule}, device, {1, device.processors});
  const auto& cycles = launcher.enable_cycle_counters();
  MetricAccumulator metrics;
  launcher.train(samples.arrays(), {&schedule, 1}, 0, 2, {&metrics, 1});
  EXPECT_THAT(cycles.to_vector(), ::testing::Each(::testing::Gt(0U)));
}

// check-processes runs this in several processes, and compares what it prints.
TEST(Repeatable, PrintsAFingerprintOfBothEngines) {
  TrainingCase run = random_case(3);
  run.recipe.batch = 7;
  for (const Execution& execution : {fused(), Execution{Device::cuda(), EngineKind::layered}}) {
    const Outcome outcome = run_case(run, execution);
    EXPECT_TRUE(identical(run_case(run, execution), outcome));
    const std::vector<float>& weights = outcome.checkpoint.weights;
    const std::string_view bytes(reinterpret_cast<const char*>(weights.data()),
                                 weights.size() * sizeof(float));
    std::cout << "fingerprint " << std::hash<std::string_view>()(bytes) << "\n";
  }
}

TEST(Fused, CompilesMachineCodeForTheGpuAndPtxForTheBuild) {
  EXPECT_EQ((CompilationTarget{{13, 0}, {13, 5}, 90, 120}.get_architecture()), "sm_120");
  EXPECT_EQ((CompilationTarget{{13, 0}, {13, 0}, 80, 89}.get_architecture()), "compute_80");
}

TEST(Fused, GivesWayIfItCannotBeCompiled) {
  Device device = Device::cuda();
  device.compute_capability = 81;  // NVRTC knows no such chip.
  const Placement placement =
      unusual_cases().front().trainer({device, {}, Precision::bf16}).placement();
  EXPECT_EQ(placement.engine, EngineKind::layered);
  EXPECT_THAT(placement.reason, ::testing::HasSubstr("NVRTC failed"));
}

TEST(Fused, IsChosenWhereTheModelFitsAndSaysWhyNot) {
  const Device device = Device::cuda();
  EXPECT_EQ(preset_case("logistic", 2, 2).trainer({device}).placement().engine, EngineKind::fused);
  const TrainingCase large =
      preset_case("conv(96,3) relu conv(96,3) relu maxpool(8) flatten dense(10)", 2, 2);
  const Placement placement = large.trainer({device}).placement();
  EXPECT_EQ(placement.engine, EngineKind::layered);
  EXPECT_THAT(placement.reason, ::testing::HasSubstr("bytes of shared memory"));
  EXPECT_THAT(
      [&] { return large.trainer(fused()); },
      throws_with_message<DeviceError>(std::to_string(device.shared_bytes) + " are available"));
  EXPECT_THAT([&] { return large.trainer({device, EngineKind::fused, Precision::fp32}); },
              throws_with_message<DeviceError>("bf16"));
}

}  // namespace
}  // namespace flashcnn::testing
