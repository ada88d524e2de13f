// What a single run and a sweep both do around their engines.
#pragma once

#include <algorithm>
#include <chrono>

#include <flashcnn/dataset.hpp>

#include "host/core/engine.hpp"

namespace flashcnn {

// Throws `InvalidArgument` unless the three fit together.
Workload training_workload(const Model& model, const Dataset& data, const Recipe& recipe);

// A workload with its samples, of which those for validation are held out.
struct Job {
  Workload workload;
  Samples training, validation, test;

  Job(const Model& model, Dataset data, const Recipe& recipe);

  [[nodiscard]] const StepSchedule& step_schedule() const { return workload.training.value(); }
};

// Whether an engine and a split that were made for one recipe serve the other.
constexpr bool share_a_job(const Recipe& a, const Recipe& b) {
  return a.batch == b.batch && a.loss == b.loss && a.label_smoothing == b.label_smoothing &&
         a.validation == b.validation;
}

// Cuts training into calls that are short enough for a progress bar, Ctrl-C and a display's
// watchdog, and no shorter.
class StepChunker {
 public:
  struct ChunkTiming {
    int steps;
    double seconds;
  };

  // Calls `train(steps)` for some steps from `step` on, within its epoch.
  template <class Train>
  ChunkTiming advance(const StepSchedule& step_schedule, std::int64_t step, Train train) {
    constexpr double kSecondsPerCall = 0.1;
    const int per_epoch = step_schedule.steps_per_epoch();
    const int steps = std::min(steps_per_call_, per_epoch - static_cast<int>(step % per_epoch));
    const auto begin = std::chrono::steady_clock::now();
    train(steps);
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - begin;
    const auto fitting = static_cast<int>(
        std::clamp<double>(steps * kSecondsPerCall / took.count(), 1, kMaxStepsPerCall));
    // An epoch's last batch may be short, and then says nothing of how long a full one takes.
    const bool only_last = steps == 1 && per_epoch > 1 && (step + 1) % per_epoch == 0;
    if (!only_last) steps_per_call_ = fitting;
    return {steps, took.count()};
  }

 private:
  int steps_per_call_ = 1;
};

}  // namespace flashcnn
