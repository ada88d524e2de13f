// Holds the kernels to the simulator's counters, and prints the tables of docs/kernels.md and
// docs/fused.md. It needs ptxsim with PTXSIM_STATS=1.
#include <dlfcn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include <flashcnn/error.hpp>
#include <flashcnn/plan.hpp>

#include "host/cuda/fused/launcher.hpp"
#include "host/train/resident_samples.hpp"
#include "tests/ptxsim/src/machine/stats.h"
#include "tests/support/op_arguments.hpp"
#include "tests/support/op_shapes.hpp"
#include "tests/support/training.hpp"

namespace flashcnn::testing {
namespace {

constexpr double kMaxOverIdeal = 1.25;

template <class Work>
ptxsim::Stats count(Work work) {
  auto* take = reinterpret_cast<decltype(&ptxsimTakeStats)>(dlsym(RTLD_DEFAULT, "ptxsimTakeStats"));
  if (take == nullptr) throw DeviceError("these tests need the simulator");
  ptxsim::Stats stats;
  take(&stats);
  work();
  take(&stats);
  return stats;
}

double ratio(std::uint64_t actual, std::uint64_t ideal) {
  return ideal == 0 ? 1 : static_cast<double>(actual) / static_cast<double>(ideal);
}

// cuBLAS is not simulated instruction by instruction, so its variants have no counters.
bool uses_cublas(std::string_view op, std::string_view variant) {
  return variant == "im2col" || variant == "cublas" ||
         (variant == "tensor_core" && op.starts_with("dense") && op != DenseSoftmax::name);
}

// Baselines are slow to simulate, and are counted only with `baselines`.
template <class Op>
void check_variants(const typename Op::Shape& shape, bool baselines) {
  const Device device = Device::cuda();
  for (const std::string_view variant : Plan<Op>::variants(device, shape)) {
    const bool baseline = variant == "direct" || variant == "general" || variant == "scalar";
    if (uses_cublas(Op::name, variant) || (baseline && !baselines)) continue;
    const Plan<Op> plan(device, shape, {.variant = variant});
    Operands operands(device, {});
    const Op op = bind<Op>(shape, operands).op;
    const ptxsim::Stats stats = count([&] { plan(op, operands.scratch(plan.scratch_bytes())); });
    const double global = ratio(stats.sectors, stats.ideal_sectors);
    const double shared = ratio(stats.wavefronts, stats.ideal_wavefronts);
    const std::string row = fmt::format("| {} | {} | {} | {} | {} | {:.2f} | {} | {:.2f} |",
                                        Op::name, describe(shape), variant, stats.warp_instructions,
                                        stats.sectors, global, stats.wavefronts, shared);
    fmt::print("{}\n", row);
    EXPECT_GT(stats.sectors, 0U);
    const bool chosen =
        std::ranges::any_of(std::array{Precision::fp32, Precision::bf16}, [&](Precision precision) {
          return Plan<Op>(device, shape, {precision}).variant() == variant;
        });
    EXPECT_TRUE(!chosen || std::max(global, shared) <= kMaxOverIdeal) << row;
  }
}

template <class... Ops, class Shape>
void check_ops(const Shape& shape, bool baselines) {
  (check_variants<Ops>(shape, baselines), ...);
}

class PresetCounters : public ::testing::TestWithParam<const char*> {};

TEST_P(PresetCounters, ChosenVariantsAreNearIdeal) {
  const Model model(GetParam(), {1, 28, 28});
  // With PTXSIM_SMS=32, at most an image to each SM, as at batch 128 on an H100.
  const int batch = model.parameter_count() > 1 << 20 ? 8 : 32;
  const bool baselines = std::getenv("FLASHCNN_COUNT_BASELINES") != nullptr;
  for (const Layer& layer : model.layers()) {
    if (layer.kind == LayerKind::conv) {
      check_ops<Conv2dForward, Conv2dInputGradient, Conv2dWeightGradient, ConvPoolForward,
                ConvPoolInputGradient, ConvPoolWeightGradient>(layer.conv(batch), baselines);
    } else if (layer.kind == LayerKind::relu) {
      check_ops<ReluForward, ReluBackward>(ElementwiseShape{batch * layer.input.size()}, baselines);
    } else if (layer.kind == LayerKind::maxpool) {
      check_ops<MaxPoolForward, MaxPoolBackward>(layer.pool(batch), baselines);
    } else if (&layer == &model.layers().back()) {
      check_ops<DenseSoftmax>(DenseSoftmaxShape{32, layer.fan_in(), model.outputs()}, baselines);
    } else if (layer.kind == LayerKind::dense && layer.weight_count() < 1 << 20) {
      check_ops<DenseForward, DenseInputGradient, DenseWeightGradient>(layer.dense(32), baselines);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Layered, PresetCounters, ::testing::Values("lenet5", "keras", "pytorch"));

// A step's counters are those of two steps less those of one. Meant for PTXSIM_SMS=132.
TEST(FusedCounters, AStepHasFewBarriersAndLittleTraffic) {
  constexpr int kSamples = 128;
  constexpr double kFlopsPerMma = 2 * 16 * 8 * 16;
  const Device device = Device::cuda();
  for (const char* preset : {"logistic", "mlp", "lenet5", "keras", "sprint"}) {
    const TrainingCase run = preset_case(preset, 2 * kSamples, kSamples);
    const Checkpoint start = run.trainer({Device::reference()}).checkpoint();
    const StepSchedule step_schedule{run.recipe, run.data.train.count()};
    const ResidentSamples samples(device, run.data.train);
    cuda::fused::FusedLauncher launcher({start.model, step_schedule}, device,
                                        {1, device.processors});
    launcher.load(0, {start.weights});
    MetricAccumulator metrics;
    const auto after = [&](int steps) {
      return count(
          [&] { launcher.train(samples.arrays(), {&step_schedule, 1}, 0, steps, {&metrics, 1}); });
    };
    const ptxsim::Stats one = after(1);
    const ptxsim::Stats two = after(2);
    const auto per_step = [&](auto counter) {
      return static_cast<double>(two.*counter - one.*counter);
    };
    using ptxsim::Stats;
    const double bytes = 32 * per_step(&Stats::sectors);
    fmt::print("| `{}` | {:.0f} | {:.2f} | {:.0f} | {:.0f} | {:.0f} | {:.2f} |\n", preset,
               per_step(&Stats::barriers) / device.processors, bytes / 1e6,
               per_step(&Stats::mma_flops) / kFlopsPerMma / kSamples,
               per_step(&Stats::warp_instructions) / kSamples,
               per_step(&Stats::wavefronts) / kSamples,
               per_step(&Stats::wavefronts) / per_step(&Stats::ideal_wavefronts));
    // What it would take for each block to publish a whole gradient, and to load all the weights.
    const double plain_design = (4.0 + 4 + 2) * start.model.parameter_count() * kSamples;
    EXPECT_LT(bytes, plain_design) << preset;
  }
}

}  // namespace
}  // namespace flashcnn::testing
