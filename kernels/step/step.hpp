// The kernels around a model's ops in a training step, and their launchers.
#pragma once

#include <cstdint>

#include "common/batch.hpp"
#include "common/optimizer.hpp"
#include "host/core/variant.hpp"

namespace flashcnn::cuda {

// Fills plans[run][i] for step `first_step + i` of each run's schedule, so that the steps
// themselves need no doubles. Both arrays are on the device.
void plan_steps(const StepSchedule* step_schedules, int runs, std::int64_t first_step, int steps,
                StepPlan* plans, const Launch& launch);

// A replayed graph has fixed arguments, so what changes from step to step lives here, on the
// device. A step's first kernel reads `next` and writes `current`; its last does the reverse.
struct StepCursor {
  StepSchedule step_schedule{};
  int next = 0;
  MetricAccumulator metrics{};
  StepPlan current{};
};

// Where a batch is gathered to.
struct BatchArrays {
  float* inputs;
  std::int32_t* labels;  // One of these two.
  float* targets;
  std::uint32_t* dropout_key;
  int outputs;
};

// Gathers the next step's samples: shuffled, shifted and scaled.
void begin_step(const SampleArrays& samples, const StepPlan* plans, StepCursor* cursor, int size,
                const BatchArrays& batch, const Launch& launch);

// Samples from `first` on, as they are.
void gather_inputs(const SampleArrays& samples, int first, int size, float* inputs,
                   const Launch& launch);

struct StepResults {
  LossShape shape;
  const float* scores;
  const float* losses;
  const std::int32_t* labels;
};

struct ParameterArrays {
  int count;
  const float* gradients;
  float *weights, *first_moment, *second_moment;
};

// Updates the parameters, adds the step to the metrics, and moves the cursor on.
void end_step(const ParameterArrays& parameters, const StepResults& results, StepCursor* cursor,
              const Launch& launch);

}  // namespace flashcnn::cuda
