// Jobs for the ops that need no workspace, because they read the caller's tensors in place.
#pragma once

#include "common/loss.hpp"
#include "host/core/parallel_for.hpp"
#include "host/cpu/ops/job.hpp"

namespace flashcnn::cpu {

template <class Shape>
class RowsJob {
 public:
  RowsJob(const Shape& shape, const Kernels& kernels, int threads, Arena& /*arena*/)
      : kernels_(kernels), shape_(shape), threads_(threads) {}

  template <Activation kFunction>
  void operator()(const ActivationForward<kFunction>& op) const {
    for_each_run([&](int first, int count) {
      kernels_.activate(kFunction, op.input + first, op.output + first, count);
    });
  }

  template <Activation kFunction>
  void operator()(const ActivationBackward<kFunction>& op) const {
    for_each_run([&](int first, int count) {
      kernels_.activation_gradient(kFunction, op.output + first, op.output_gradient + first,
                                   op.input_gradient + first, count);
    });
  }

  void operator()(const Dropout& op) const {
    for_each_row(shape_.size, [&](int batch_index, int first) {
      kernels_.dropout(DropoutMask(*op.key, shape_.layer, batch_index, shape_.rate),
                       op.input + first, op.output + first, 1, shape_.size);
    });
  }

  void operator()(const LossAndGradient& op) const {
    for_each_row(shape_.outputs, [&](int sample, int first) {
      op.losses[sample] =
          sample_loss(SerialReducer{}, shape_, op.scores + first,
                      Truth::of(op.labels, op.targets, shape_.outputs, sample),
                      [&](int i, float gradient) { op.score_gradient[first + i] = gradient; });
    });
  }

 private:
  template <class Work>
  void for_each_run(Work work) const {
    const int shard_count = choose_shard_count(threads_, shape_.count, kCostOfElement);
    parallel_for(shard_count, shard_count, [&](int shard) {
      const Range run = part(shape_.count, shard_count, shard, kLineFloats);
      work(run.first, run.size());
    });
  }

  template <class Work>
  void for_each_row(int size, Work work) const {
    for_each_item(shape_.batch, choose_shard_count(threads_, shape_.batch, kCostOfElement * size),
                  [&](int row, int /*shard*/) { work(row, row * size); });
  }

  const Kernels& kernels_;
  Shape shape_;
  int threads_;
};

}  // namespace flashcnn::cpu
