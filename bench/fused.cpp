// Profiles a step of the fused engine: its time, and one block's cycles in each phase. See --help.
#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include <flashcnn/flashcnn.hpp>

#include "bench/simulator.hpp"
#include "host/core/require.hpp"
#include "host/cuda/fused/fit.hpp"
#include "host/cuda/fused/launcher.hpp"
#include "host/train/initial_weights.hpp"
#include "host/train/resident_samples.hpp"

namespace {

using namespace flashcnn;
using namespace flashcnn::cuda::fused;

constexpr ImageShape kImage{1, 28, 28};

struct Options {
  std::vector<std::string> models;
  int batch = 0;
  bool sweep = false;
  bool json = false;
};

// No phase's duration depends on the data.
Samples make_random_samples(int count) {
  std::vector<std::uint8_t> pixels(static_cast<std::size_t>(count) * kImage.size());
  std::vector<std::int32_t> labels(count);
  for (std::uint32_t i = 0; i < pixels.size(); ++i) pixels[i] = random_below(1, i, 256);
  for (std::uint32_t i = 0; i < labels.size(); ++i) labels[i] = random_below(2, i, 10);
  return {kImage, pixels, labels};
}

// As JSON members: the compute warps' phases in order, then each bucket's exchange warps'.
std::vector<std::string> format_cycles(const Layout& layout,
                                       const std::vector<unsigned long long>& cycles, int steps) {
  std::vector<std::string> members;
  const auto add = [&](std::string_view name, int phase) {
    if (cycles[phase] > 0)
      members.push_back(fmt::format("\"{}\": {}", name, cycles[phase] / steps));
  };
  const auto add_numbered = [&](std::string_view name, auto phase, int index) {
    add(fmt::format("{}_{}", name, index), Phase::get_index(phase, index));
  };
  add("gather", Phase::gather);
  for (int i = 0; i < layout.bucket_count; ++i) add_numbered("stall", Phase::stall, i);
  for (int i = 0; i < layout.stage_count; ++i) add_numbered("forward", Phase::forward, i);
  add("loss", Phase::loss);
  for (int i = layout.stage_count - 1; i >= 0; --i) add_numbered("backward", Phase::backward, i);
  for (int i = 0; i < layout.bucket_count; ++i) {
    add_numbered("await_gradients", Phase::await_gradients, i);
    add_numbered("update", Phase::update, i);
    add_numbered("await_weights", Phase::await_weights, i);
    add_numbered("fetch", Phase::fetch, i);
  }
  return members;
}

struct Measurement {
  std::vector<double> microseconds;  // Per step, of each repetition, in ascending order.
  std::vector<std::string> cycles;   // Per step.
  SharedMemoryPlan shared_memory;
};

Measurement measure_steps(const Model& model, const StepSchedule& schedule,
                          const ResidentSamples& samples, const Device& device, bool sweep,
                          int repetitions) {
  constexpr int kSweepSteps = 16;
  const int steps = std::min(schedule.steps_per_epoch(), sweep ? kSweepSteps : kMaxStepsPerCall);
  const GridConfig config{sweep ? device.processors : 1, sweep ? 1 : device.processors};
  const std::vector<float> weights = initial_weights(model, schedule.recipe, samples.host());
  std::vector<StepSchedule> schedules(config.replica_count, schedule);
  for (int i = 0; i < config.replica_count; ++i) schedules[i].recipe.seed = i;
  FusedLauncher launcher({model, schedule}, device, config);
  const auto time_steps = [&] {
    for (int i = 0; i < config.replica_count; ++i) launcher.load(i, {weights});
    std::vector<MetricAccumulator> metrics(config.replica_count);
    const auto start = std::chrono::steady_clock::now();
    launcher.train(samples.arrays(), schedules, 0, steps, metrics);
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
    require<Diverged>(std::isfinite(metrics[0].loss_sum), "{} diverged", to_string(model));
    return took.count() / steps;
  };

  Measurement result{{}, {}, launcher.training_arguments().shared_memory};
  time_steps();
  for (int i = 0; i < repetitions; ++i) result.microseconds.push_back(time_steps());
  std::ranges::sort(result.microseconds);
  // Last, since the counters add barriers of their own.
  const auto& counters = launcher.enable_cycle_counters();
  time_steps();
  result.cycles = format_cycles(plan_layout(model), counters.to_vector(), steps);
  return result;
}

void print_measurement(std::string_view model, int batch, const Measurement& result,
                       const Options& options) {
  const std::vector<double>& times = result.microseconds;
  const double median = times[times.size() / 2];
  const SharedMemoryPlan& plan = result.shared_memory;
  if (options.json) {
    fmt::print(R"({{"model": "{}", "batch": {}, "sweep": {}, "microseconds_per_step": {:.3f}, )"
               R"("fastest": {:.3f}, "slowest": {:.3f}, "images_per_pass": {}, )"
               R"("shared_bytes": {}, "cycles": {{{}}}}})"
               "\n",
               model, batch, options.sweep, median, times.front(), times.back(), plan.image_count,
               plan.bytes, fmt::join(result.cycles, ", "));
    return;
  }
  fmt::print(
      "{}, batch {}: {:.2f} us per step ({:.2f} to {:.2f}); {} per pass in {} bytes\n  cycles: "
      "{}\n",
      model, batch, median, times.front(), times.back(), plan.image_count, plan.bytes,
      fmt::join(result.cycles, ", "));
}

void run_benchmark(const Options& options) {
  const Device device = Device::cuda();
  require<DeviceError>(device.has_tensor_cores(), "the fused engine needs compute capability 8.0");
  const bool simulated = bench::is_simulated(device);
  const ResidentSamples samples(device, make_random_samples(simulated ? 3 : 60'000));
  for (const std::string& text : options.models) {
    const Model model(text, kImage);
    if (const auto reason = get_unsupported_reason(model, device.shared_bytes)) {
      fmt::print(stderr, "{}: {}\n", text, *reason);
      continue;
    }
    StepSchedule schedule{recipe_for(text), samples.host().count()};
    if (options.batch > 0) schedule.recipe.batch = options.batch;
    const Measurement result =
        measure_steps(model, schedule, samples, device, options.sweep, simulated ? 1 : 9);
    const bool is_preset = std::ranges::count(presets(), text, &Preset::name) > 0;
    if (!simulated) {
      print_measurement(is_preset ? text : to_string(model), schedule.recipe.batch, result,
                        options);
    }
  }
  if (simulated) fmt::print(stderr, "It runs. The simulator gives no figures.\n");
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  for (const Preset& preset : presets()) options.models.emplace_back(preset.name);
  CLI::App parser("Times a training step of the fused engine, and counts the cycles of its phases");
  parser.add_option("--model", options.models, "Presets or layer lists; by default every preset");
  parser.add_option("--batch", options.batch, "The batch size; by default the model's own")
      ->check(CLI::PositiveNumber);
  parser.add_flag("--sweep", options.sweep, "Train one replica on each SM, as a sweep does");
  parser.add_flag("--json", options.json, "Print JSON Lines");
  CLI11_PARSE(parser, argc, argv);
  run_benchmark(options);
} catch (const std::exception& error) {
  fmt::print(stderr, "bench_fused: {}\n", error.what());
  return 1;
}
