#include "common/loss.hpp"
#include "kernels/common/block_reducer.cuh"
#include "kernels/common/divisor.hpp"
#include "kernels/common/launch.cuh"
#include "kernels/step/step.hpp"

namespace flashcnn::cuda {
namespace {

__global__ void plan(const StepSchedule* step_schedules, int runs, std::int64_t first_step,
                     int steps, StepPlan* plans) {
  const int i = flat_index();
  if (i >= runs * steps) return;
  const StepSchedule& step_schedule = step_schedules[i / steps];
  const std::int64_t step = first_step + i % steps;
  plans[i] = {step_schedule.batch(step), update_rule(step_schedule, step)};
}

// A block takes up to this much of one sample, so that its threads agree on which sample it is.
constexpr int kGatherSpan = 4 * kFlatThreads;

struct Gather {
  SampleArrays samples;
  float* inputs;
  Divisor blocks_per_sample = ceil_div(samples.shape.size(), kGatherSpan);
  Divisor rows = samples.shape.rows;
  Divisor columns = samples.shape.columns;

  __device__ void copy(int slot, int block, int sample, Extent shift) const {
    const int size = samples.shape.size();
#pragma unroll
    for (int j = 0; j < kGatherSpan; j += kFlatThreads) {
      const int i = block * kGatherSpan + j + threadIdx.x;
      const auto [line, x] = columns.divide(i);
      const auto [channel, y] = rows.divide(line);
      if (i < size) inputs[slot * size + i] = samples.shifted(sample, shift, channel, y, x);
    }
  }
};

__global__ void __launch_bounds__(kFlatThreads) gather_plain(Gather gather, int first) {
  const auto [slot, block] = gather.blocks_per_sample.divide(blockIdx.x);
  gather.copy(slot, block, first + slot, {0, 0});
}

__global__ void __launch_bounds__(kFlatThreads)
    gather_step(Gather gather, const StepPlan* plans, StepCursor* cursor, BatchArrays arrays) {
  const StepPlan& step = plans[cursor->next];
  const Batch batch = step.batch;
  const auto [slot, block] = gather.blocks_per_sample.divide(blockIdx.x);
  const int sample = batch.sample(slot);
  gather.copy(slot, block, sample, batch.shift(slot));
  if (block != 0) return;

  const Truth truth =
      Truth::of(gather.samples.labels, gather.samples.targets, arrays.outputs, sample);
  if (truth.targets != nullptr) {
    for (int i = threadIdx.x; i < arrays.outputs; i += kFlatThreads) {
      arrays.targets[slot * arrays.outputs + i] = truth.targets[i];
    }
  } else if (threadIdx.x == 0) {
    arrays.labels[slot] = truth.label;
  }
  if (flat_index() == 0) {
    cursor->current = step;
    *arrays.dropout_key = batch.dropout_key;
  }
}

// The first block keeps the metrics, and the others update.
__global__ void __launch_bounds__(kFlatThreads)
    update(ParameterArrays parameters, StepResults results, StepCursor* cursor) {
  if (blockIdx.x > 0) {
    const int i = flat_index() - kFlatThreads;
    if (i >= parameters.count) return;
    const UpdateRule rule = cursor->current.rule;
    float weight = parameters.weights[i];
    float first = parameters.first_moment[i];
    float second = rule.adaptive ? parameters.second_moment[i] : 0;
    rule.apply(parameters.gradients[i], weight, first, second);
    parameters.weights[i] = weight;
    parameters.first_moment[i] = first;
    if (rule.adaptive) parameters.second_moment[i] = second;
    return;
  }

  const LossShape& shape = results.shape;
  double loss = 0;
  int mistakes = 0;
  for (int slot = threadIdx.x; slot < shape.batch; slot += kFlatThreads) {
    loss += results.losses[slot];
    if (results.labels == nullptr) continue;
    const float* scores = results.scores + slot * shape.outputs;
    if (predicted_class(scores, shape.outputs, shape.loss) != results.labels[slot]) ++mistakes;
  }
  loss = BlockReducer<kFlatThreads>::sum(loss);
  mistakes = BlockReducer<kFlatThreads>::sum(mistakes);
  if (threadIdx.x == 0) {
    cursor->metrics.loss_sum += loss;
    cursor->metrics.mistakes += mistakes;
    ++cursor->next;
  }
}

}  // namespace

void plan_steps(const StepSchedule* step_schedules, int runs, std::int64_t first_step, int steps,
                StepPlan* plans, const Launch& launch) {
  enqueue(plan, flat_grid(runs * steps), launch, step_schedules, runs, first_step, steps, plans);
}

void begin_step(const SampleArrays& samples, const StepPlan* plans, StepCursor* cursor, int size,
                const BatchArrays& batch, const Launch& launch) {
  const Gather gather{samples, batch.inputs};
  enqueue(gather_step, {size * gather.blocks_per_sample.value(), kFlatThreads}, launch, gather,
          plans, cursor, batch);
}

void gather_inputs(const SampleArrays& samples, int first, int size, float* inputs,
                   const Launch& launch) {
  const Gather gather{samples, inputs};
  enqueue(gather_plain, {size * gather.blocks_per_sample.value(), kFlatThreads}, launch, gather,
          first);
}

void end_step(const ParameterArrays& parameters, const StepResults& results, StepCursor* cursor,
              const Launch& launch) {
  enqueue(update, flat_grid(kFlatThreads + parameters.count), launch, parameters, results, cursor);
}

}  // namespace flashcnn::cuda
