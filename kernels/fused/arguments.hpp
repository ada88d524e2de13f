// The arguments of the fused kernel.
#pragma once

#include <cstdint>

#include "common/batch.hpp"
#include "common/optimizer.hpp"
#include "kernels/fused/layout.hpp"

namespace flashcnn::cuda::fused {

// An arrival counter, zero at launch. Each has its own cache line.
struct alignas(128) Counter {
  // Set by a wait that timed out, which also ends every later wait on the counter.
  static constexpr unsigned kTimedOut = 1U << 31;

  static constexpr int get_gradients_index(int bucket) { return 2 * bucket; }
  static constexpr int get_weights_index(int bucket) { return 2 * bucket + 1; }
  static constexpr int get_stage_index(int stage) { return 2 * kMaxBucketCount + stage; }

  unsigned count;
};

inline constexpr int kCounterCount = Counter::get_stage_index(kMaxStageCount);

struct SampleResult {
  float loss;
  int is_misclassified;
};

// The indices of `Arguments::cycles`.
struct Phase {
  enum Compute : std::uint8_t { gather, loss, kComputeCount };
  enum PerStage : std::uint8_t { forward, backward, kPerStageCount };
  enum PerBucket : std::uint8_t {
    stall,
    await_gradients,
    update,
    await_weights,
    fetch,
    kPerBucketCount
  };

  static constexpr int get_index(PerBucket phase, int bucket) {
    return kComputeCount + bucket * kPerBucketCount + phase;
  }
  static constexpr int get_index(PerStage phase, int stage) {
    return get_index(stall, kMaxBucketCount) + stage * kPerStageCount + phase;
  }
};

// Dense weights that are not resident in shared memory: every block reads all of them from L2, or
// the blocks share the layer's GEMM. The second needs a single pass per step.
inline constexpr int kStreamed = -1;
inline constexpr int kSharded = -2;

// The part of the shared-memory layout that depends on the device and the batch size.
struct SharedMemoryPlan {
  int image_count = 1;                     // Per pass.
  int weight_starts[kMaxStageCount] = {};  // Of dense stages, or one of the two above.
  int workspace_start = 0;
  int slice_count = 1;  // At most, in a weight gradient. A single slice needs no workspace.
  int bytes = 0;
};

// Partial gradients are stored as [source block / 8][update task][source block % 8][32].
inline constexpr int kSourcesPerLoad = 8;

// A replica is one copy of the model, trained by `blocks_per_replica` thread blocks. Every array
// but the samples has one part per replica, in order.
struct Arguments {
  SampleArrays samples;
  LossShape loss;  // Of a full batch.
  SharedMemoryPlan shared_memory;
  int blocks_per_replica = 1;
  int shard_size = 1;   // The samples of a batch that one block takes.
  int shard_count = 1;  // Of a full batch.
  // Whether `kExchangeWarpCount` warps exchange gradients while the others compute. Otherwise all
  // warps do both, in turn.
  bool specializes_warps = false;

  int step_count = 1;
  int last_batch = 1;  // The size of the last step's batch.
  int last_shard_count = 1;
  // A step that would take too long is split: some launches each take this range of every shard,
  // and a last one, with an empty range, updates the weights.
  int shard_begin = 0, shard_end = 1;
  bool updates_weights = false;
  const StepPlan* plans = nullptr;  // Null for inference: one step, over all the samples.
  float* logits = nullptr;          // Inference stores one of these two.
  ErrorCounts* error_counts = nullptr;

  // In packed order.
  float *weights = nullptr, *first_moment = nullptr, *second_moment = nullptr;
  std::uint16_t* weights_bf16 = nullptr;

  // The convolutions' weight gradients: of a block's earlier passes, and of its whole shard.
  float* accumulated_gradients = nullptr;
  std::uint16_t* partial_gradients = nullptr;
  // The dense layers' inputs and output gradients: [tile][batch index][16].
  std::uint16_t* dense_operands = nullptr;
  float* sharded_products = nullptr;  // [batch index][slice][output].
  SampleResult* results = nullptr;
  MetricAccumulator* metrics = nullptr;
  Counter* counters = nullptr;  // Only a single replica has several blocks.
  unsigned max_poll_count = 0;
  unsigned long long* cycles = nullptr;  // Of block 0, by `Phase`. Optional.
};

}  // namespace flashcnn::cuda::fused
