// What follows the last stage. Called by all compute warps, between two barriers.
#pragma once

#include "common/loss.hpp"
#include "kernels/fused/epilogue.cuh"

namespace flashcnn::cuda::fused {

template <class Net>
__device__ __forceinline__ bool is_misclassified(const Pass<Net>& pass, int image) {
  constexpr int kOutputs = kLayout<Net>.outputs;
  return predicted_class(pass.get_logits(image), kOutputs, pass.block.arguments.loss.loss) !=
         pass.get_label(image);
}

// One warp per image computes the loss and its gradient, and another checks the predicted class.
template <class Net>
__device__ __forceinline__ void compute_loss(const Pass<Net>& pass) {
  constexpr int kOutputs = kLayout<Net>.outputs;
  constexpr int kLastStage = kLayout<Net>.stage_count - 1;
  constexpr Extent kExtent = kLayout<Net>.stages[kLastStage].output_shape.extent();
  const Arguments& arguments = pass.block.arguments;
  const bool has_labels = arguments.samples.labels != nullptr;
  SampleResult* results = pass.block.get_results() + pass.first_index;
  TaskScheduler scheduler = pass.make_scheduler();

  scheduler.for_each_task(pass.image_count, [&](int image) {
    const Truth target = has_labels ? Truth{nullptr, pass.get_label(image)}
                                    : Truth::of(nullptr, arguments.samples.targets, kOutputs,
                                                pass.get_descriptor(image).sample);
    const LossShape shape{pass.block.get_batch_size(pass.step), kOutputs, arguments.loss.loss,
                          arguments.loss.label_smoothing};
    const float loss = sample_loss(
        WarpReducer{}, shape, pass.get_logits(image), target, [&](int output, float gradient) {
          const auto [channel, row, column] = Point::locate(output, kExtent);
          store_output_gradient<kLastStage>(pass, image, make_element(channel, row, column),
                                            Channels<1>{gradient});
        });
    if (lane_index() == 0) results[image].loss = loss;
  });
  scheduler.for_each_task(pass.image_count, [&](int image) {
    if (lane_index() == 0)
      results[image].is_misclassified = has_labels && is_misclassified(pass, image);
  });
}

template <class Net>
__device__ __forceinline__ void store_logits(const Pass<Net>& pass) {
  constexpr unsigned kOutputs = kLayout<Net>.outputs;
  float* logits =
      pass.block.arguments.logits + static_cast<std::size_t>(pass.first_index) * kOutputs;
  for (unsigned i = thread_index(); i < pass.image_count * kOutputs;
       i += pass.warps.thread_count()) {
    logits[i] = pass.get_logits(i / kOutputs)[i % kOutputs];
  }
}

template <class Net>
__device__ __forceinline__ void count_errors(const Pass<Net>& pass) {
  constexpr int kOutputs = kLayout<Net>.outputs;
  ErrorCounts& counts = pass.block.arguments.error_counts[pass.block.replica];
  pass.make_scheduler().for_each_task(pass.image_count, [&](int image) {
    bool is_finite = true;
    for (int i = lane_index(); i < kOutputs; i += kWarpSize)
      is_finite &= isfinite(pass.get_logits(image)[i]);
    is_finite = __all_sync(kAllLanes, is_finite);
    if (lane_index() != 0) return;
    if (!is_finite) atomicAdd(&counts.non_finite, 1);
    if (is_misclassified(pass, image)) atomicAdd(&counts.misclassified, 1);
  });
}

}  // namespace flashcnn::cuda::fused
