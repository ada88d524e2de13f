// The fused engine: many training steps in one persistent kernel, for any layer list.
// Mapping:  one block per SM holds the weights in shared memory. Its compute warps take its shard
//           of each batch forward and backward on tensor cores, while its exchange warps reduce the
//           gradients with the other blocks and update the weights.
// Gain:     no activation is written to device memory, and a step needs no kernel launch.
// Numerics: bf16 operands, activations and per-block convolution gradients; fp32 accumulators,
//           loss, weights and optimizer state. Every sum has a fixed order.
#pragma once

#include "kernels/fused/conv_weight_gradient.cuh"
#include "kernels/fused/elementwise.cuh"
#include "kernels/fused/exchange.cuh"
#include "kernels/fused/gather.cuh"
#include "kernels/fused/loss.cuh"
#include "kernels/fused/sharded_dense.cuh"

namespace flashcnn::cuda::fused {

// The bucket that starts with `stage`, or -1.
constexpr int find_bucket(const Layout& layout, int stage) {
  for (int i = 0; i < layout.bucket_count; ++i) {
    if (layout.buckets[i].first_stage == stage) return i;
  }
  return -1;
}

template <class Net>
__device__ __forceinline__ void initialize_shared_memory(const SharedMemoryPlan& plan) {
  clear_shared(plan.bytes);
  for_each_index<0, kLayout<Net>.stage_count>([&](auto stage) {
    static constexpr StageLayout s = kLayout<Net>.stages[decltype(stage)::value];
    if (s.is_dense() && s.stage.head.bias && thread_index() < plan.image_count) {
      store_bf16(Pass<Net>::get_arena_start(thread_index()) + s.input.start +
                     s.weights.bias_column() * kVectorBytes,
                 1);
    }
  });
}

template <int kStage, bool kBackward, class Net>
__device__ __forceinline__ void run_dense(const Pass<Net>& pass) {
  if constexpr (kLayout<Net>.stages[kStage].can_shard()) {
    if (pass.block.arguments.shared_memory.weight_starts[kStage] == kSharded) {
      return kBackward ? run_sharded_backward<kStage>(pass) : run_sharded_forward<kStage>(pass);
    }
  }
  kBackward ? run_dense_backward<kStage>(pass) : run_dense_forward<kStage>(pass);
}

template <class Net>
__device__ __forceinline__ void run_forward(const Pass<Net>& pass, Stopwatch& stopwatch) {
  const bool starts_step = pass.first_index == pass.block.get_first_index();
  for_each_index<0, kLayout<Net>.stage_count>([&](auto stage) {
    constexpr int kStage = decltype(stage)::value;
    constexpr int kBucket = find_bucket(kLayout<Net>, kStage);
    if constexpr (kBucket < 0) {
      pass.warps.synchronize();
    } else if (starts_step) {
      BucketExchange<Net, kBucket>(pass.block).wait_for_weights();
      stopwatch.record_lap(pass.warps, Phase::get_index(Phase::stall, kBucket));
    } else {
      pass.warps.synchronize();
    }
    if constexpr (kLayout<Net>.stages[kStage].is_conv()) {
      run_conv_forward<kStage>(pass);
    } else if constexpr (kLayout<Net>.stages[kStage].is_dense()) {
      run_dense<kStage, false>(pass);
    } else {
      run_elementwise_forward<kStage>(pass);
    }
    stopwatch.record_stage(pass.warps, Phase::get_index(Phase::forward, kStage));
  });
}

// A stage stores its weight gradient first, so that its exchange starts as early as possible.
template <int kStage, class Net>
__device__ __forceinline__ void run_stage_backward(const Pass<Net>& pass) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr int kBucket = find_bucket(kLayout<Net>, kStage);
  using Exchange = BucketExchange<Net, std::max(+kBucket, 0)>;
  const Exchange exchange(pass.block);
  const bool reports = kBucket >= 0 && pass.is_last();
  if constexpr (s.is_conv()) {
    TaskScheduler scheduler = pass.make_scheduler();
    run_conv_weight_gradient<kStage>(pass, scheduler);
    if (reports) exchange.report_gradients_stored();
    if constexpr (s.has_input_gradient) {
      run_conv_input_gradient<kStage>(pass, scheduler);
      if (reports) exchange.report_weights_released();
    }
  } else if constexpr (s.is_dense()) {
    // Weights that are read from L2 must not be updated before the input gradient is done.
    run_dense<kStage, true>(pass);
    if (reports) exchange.report_gradients_stored();
  } else {
    run_elementwise_input_gradient<kStage>(pass);
  }
}

// Called by all compute warps. Ends with a barrier among them.
template <class Net>
__device__ __forceinline__ void run_pass(const Pass<Net>& pass, Stopwatch& stopwatch) {
  gather_samples(pass);
  stopwatch.record_stage(pass.warps, Phase::gather);
  run_forward(pass, stopwatch);
  pass.warps.synchronize();
  if (pass.block.is_training()) {
    compute_loss(pass);
    stopwatch.record_stage(pass.warps, Phase::loss);
    constexpr int kFirstTrained = kLayout<Net>.buckets[0].first_stage;
    for_each_index<kLayout<Net>.stage_count - 1, kFirstTrained - 1>([&](auto stage) {
      constexpr int kStage = decltype(stage)::value;
      pass.warps.synchronize();
      run_stage_backward<kStage>(pass);
      stopwatch.record_stage(pass.warps, Phase::get_index(Phase::backward, kStage));
    });
  } else if (pass.block.arguments.logits != nullptr) {
    store_logits(pass);
  } else {
    count_errors(pass);
  }
  pass.warps.synchronize();
}

template <class Net>
__device__ __forceinline__ void run_steps(const Arguments& arguments) {
#if __CUDA_ARCH__ < 800
  __trap();  // The host never launches it, and this keeps the build from compiling the rest.
#endif
  initialize_shared_memory<Net>(arguments.shared_memory);
  if (const Block<Net> block{arguments}; block.warp == 0 && block.has_samples(0)) {
    select_samples(Pass<Net>{block, 0, block.get_first_index(), 0});
  }
  __syncthreads();

  Stopwatch stopwatch(arguments.cycles);
  stopwatch.restart();
  int parity = 0;
#pragma unroll 1
  for (int step = 0; step < arguments.step_count + arguments.updates_weights; ++step) {
    // Made in each step, or the compiler would hoist what depends on it, and spill.
    const Block<Net> block{arguments};
    for_each_index<0, kLayout<Net>.bucket_count>([&](auto bucket) {
      BucketExchange<Net, decltype(bucket)::value>(block).advance_to(step, stopwatch);
    });
    if (!block.get_compute_warps().has_this_warp() || !block.has_samples(step)) continue;
#pragma unroll 1
    for (int first = block.get_first_index(); first < block.get_end_index(step);
         first += arguments.shared_memory.image_count, parity ^= 1) {
      run_pass(Pass<Net>{block, step, first, parity}, stopwatch);
    }
  }
}

}  // namespace flashcnn::cuda::fused

// Defines the kernel for a `Net`. Ahead of time and at run time, this is all that is generated.
#define FLASHCNN_FUSED_KERNEL(name, Net)                                               \
  extern "C" __global__ void __launch_bounds__(flashcnn::cuda::fused::kThreadCount, 1) \
      name(const __grid_constant__ flashcnn::cuda::fused::Arguments arguments) {       \
    flashcnn::cuda::fused::run_steps<Net>(arguments);                                  \
  }
