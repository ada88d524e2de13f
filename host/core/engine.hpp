// The one interface through which training and inference reach a back end.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <flashcnn/dataset.hpp>
#include <flashcnn/device.hpp>
#include <flashcnn/model.hpp>

#include "common/batch.hpp"

namespace flashcnn {

// Each in the order of `Model::parameters()`, whatever order an engine keeps them in.
struct Parameters {
  std::vector<float> weights;
  std::vector<float> first_moment{};  // When loading, empty means zeros.
  std::vector<float> second_moment{};
};

// What an engine must be ready for. It takes the memory for that when it is made.
struct Workload {
  Model model;
  // Empty for inference alone. Later calls keep its sample count, batch, loss and label smoothing.
  std::optional<StepSchedule> training{};
  bool real_targets = false;

  // Of a full training batch.
  [[nodiscard]] LossShape loss() const {
    if (!training) return {.outputs = model.outputs()};
    return {training->full_batch(), model.outputs(), training->recipe.loss,
            static_cast<float>(training->recipe.label_smoothing)};
  }
};

inline constexpr int kMaxStepsPerCall = 4096;

// Arguments have been validated, and sample arrays are in the memory of the engine's device.
// Every call returns when its work has finished.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  virtual void load(const Parameters& parameters) = 0;
  [[nodiscard]] virtual Parameters save() const = 0;

  // Called once, before any `train`, with the samples that they will all be given.
  virtual void prepare(const SampleArrays& /*samples*/) {}

  // Takes `steps` steps from `first_step` on, all in one epoch and at most `kMaxStepsPerCall`, and
  // adds each in turn to `metrics`.
  // How an epoch is cut into calls must not change a bit of the result.
  virtual void train(const SampleArrays& samples, const StepSchedule& step_schedule,
                     std::int64_t first_step, int steps, MetricAccumulator& metrics) = 0;

  // Fills `scores`, which is [samples.count, outputs] in host memory. Dropout is off.
  virtual void infer(const SampleArrays& samples, std::span<float> scores) = 0;
};

// Several runs of one workload, which step together. Each call means what `Engine`'s means, for as
// many of the first members as there are schedules or counts.
class EngineGroup {
 public:
  EngineGroup() = default;
  EngineGroup(const EngineGroup&) = delete;
  EngineGroup& operator=(const EngineGroup&) = delete;
  virtual ~EngineGroup() = default;

  virtual void load(int member, const Parameters& parameters) = 0;
  virtual void train(const SampleArrays& samples, std::span<const StepSchedule> step_schedules,
                     std::int64_t first_step, int steps, std::span<MetricAccumulator> metrics) = 0;
  // The samples have labels. Dropout is off.
  virtual void count_errors(const SampleArrays& samples, std::span<ErrorCounts> counts) = 0;
};

inline SampleArrays host_arrays(const Samples& samples) {
  const auto start = [](auto column) { return column.empty() ? nullptr : column.data(); };
  return {samples.shape(),         samples.count(),         start(samples.pixels()),
          start(samples.values()), start(samples.labels()), start(samples.targets()),
          samples.pixel_divisor()};
}

}  // namespace flashcnn
