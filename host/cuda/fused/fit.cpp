#include "host/cuda/fused/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "kernels/fused/planner.hpp"

namespace flashcnn::cuda::fused {
namespace {

// Keeps the planner's sums within an int.
constexpr double kMaxElementCount = 1 << 23;
// Every block reads all the weights in every step. Beyond this, the layered engine is faster.
constexpr int kMaxWeightBytes = 4 << 20;

// An upper bound on the elements of the layer's largest padded tensor.
double bound_element_count(const Layer& layer) {
  const auto bound_padded = [&](int Extent::* axis) {
    const double margin = 4.0 + layer.window.*axis + 2.0 * (layer.pad.*axis + layer.stride.*axis);
    return layer.input.extent().*axis + (layer.kind == LayerKind::conv ? margin : 0);
  };
  const double inputs = layer.input.channels + kTileSize;
  const double outputs = layer.output.channels + kTileSize;
  const double weights = layer.has_weights() ? inputs * outputs * layer.window.area() : 0;
  return std::max(weights, std::max(inputs, outputs) * bound_padded(&Extent::rows) *
                               bound_padded(&Extent::columns));
}

// The dense stages, the smallest first.
std::vector<int> sort_dense_stages(const Layout& layout) {
  std::vector<int> stages;
  for (int i = 0; i < layout.stage_count; ++i) {
    if (layout.stages[i].is_dense()) stages.push_back(i);
  }
  std::ranges::stable_sort(stages, {}, [&](int i) { return layout.stages[i].weights.size(); });
  return stages;
}

SharedMemoryPlan arrange(const Layout& layout, int image_count, std::span<const int> resident,
                         int slice_count) {
  SharedMemoryPlan plan{.image_count = image_count,
                        .slice_count = slice_count,
                        .bytes = layout.get_arena_start(image_count)};
  std::ranges::fill(plan.weight_starts, kStreamed);
  for (const int stage : resident) {
    plan.weight_starts[stage] = plan.bytes;
    plan.bytes += layout.stages[stage].weights.bytes();
  }
  plan.workspace_start = plan.bytes;
  plan.bytes += std::max(image_count * kDenseSliceBytesPerImage,
                         slice_count > 1 ? slice_count * layout.slice_bytes : 0);
  return plan;
}

void shard_large_layers(const Layout& layout, SharedMemoryPlan& plan) {
  for (int i = 0; i < layout.stage_count; ++i) {
    if (layout.stages[i].can_shard()) plan.weight_starts[i] = kSharded;
  }
}

// The cycles of one pass that do not grow with its images: latencies, and reading dense weights.
int estimate_pass_overhead(const Layout& layout, const SharedMemoryPlan& plan, bool is_training) {
  constexpr int kCyclesPerStage = 400;
  constexpr int kSharedBytesPerCycle = 80;
  constexpr int kL2BytesPerCycle = 24;
  int cycles = 0;
  for (int i = 0; i < layout.stage_count; ++i) {
    const StageLayout& stage = layout.stages[i];
    const bool is_streamed = plan.weight_starts[i] == kStreamed;
    const int read_cycles =
        stage.is_dense() && plan.weight_starts[i] != kSharded
            ? stage.weights.bytes() / (is_streamed ? kL2BytesPerCycle : kSharedBytesPerCycle)
            : 0;
    cycles += (is_training && stage.has_input_gradient ? 2 : 1) * (kCyclesPerStage + read_cycles);
    // Too few slices leave warps idle in the weight gradient.
    if (is_training && stage.splits_pixels && plan.slice_count < 4) {
      cycles += plan.image_count * kCyclesPerStage * (4 - plan.slice_count);
    }
  }
  return cycles;
}

}  // namespace

Layout plan_layout(const Model& model) {
  return Planner(model.layers().data(), static_cast<int>(model.layers().size())).layout();
}

SharedMemoryPlan plan_shared_memory(const Layout& layout, std::size_t shared_bytes, int shard_size,
                                    Mode mode) {
  const bool is_training = mode != Mode::inference;
  const std::vector<int> dense_stages = sort_dense_stages(layout);
  const auto estimate_cycles = [&](const SharedMemoryPlan& plan) {
    return std::int64_t{ceil_div(shard_size, plan.image_count)} *
           estimate_pass_overhead(layout, plan, is_training);
  };
  std::vector<SharedMemoryPlan> candidates;
  for (int image_count = 1; image_count <= std::min(shard_size, kMaxImageCount); ++image_count) {
    for (std::size_t count = 0; count <= dense_stages.size(); ++count) {
      const std::span resident = std::span(dense_stages).first(count);
      const int free_bytes = static_cast<int>(shared_bytes) -
                             arrange(layout, image_count, resident, 1).workspace_start;
      const int slice_count = is_training && layout.slice_bytes > 0
                                  ? std::clamp(free_bytes / layout.slice_bytes, 1, kWarpCount)
                                  : 1;
      SharedMemoryPlan plan = arrange(layout, image_count, resident, slice_count);
      if (std::cmp_greater(plan.bytes, shared_bytes)) break;
      if (mode == Mode::cooperative_training && image_count == shard_size)
        shard_large_layers(layout, plan);
      candidates.push_back(plan);
    }
  }
  return std::ranges::min(candidates, {}, estimate_cycles);
}

std::optional<std::string> get_unsupported_reason(const Model& model, std::size_t shared_bytes) {
  if (model.parameter_count() == 0) return "the fused engine needs a model with weights";
  for (int index = 0; const Layer& layer : model.layers()) {
    if (bound_element_count(layer) > kMaxElementCount) {
      return fmt::format(
          "layer {} ({}) needs up to {:.0f} padded elements; the fused engine's limit is {:.0f}",
          index, to_string(layer), bound_element_count(layer), kMaxElementCount);
    }
    ++index;
  }
  const Layout layout = plan_layout(model);
  if (layout.stage_count > kMaxStageCount) {
    return fmt::format("the model has {} stages; the fused engine's limit is {}",
                       layout.stage_count, kMaxStageCount);
  }
  if (const int bytes = arrange(layout, 1, {}, 1).bytes;
      static_cast<std::size_t>(bytes) > shared_bytes) {
    return fmt::format(
        "the fused engine needs {} bytes of shared memory for this model, and {} are available",
        bytes, shared_bytes);
  }
  if (2 * layout.packed_count > kMaxWeightBytes) {
    return fmt::format("the model has {} bytes of bf16 weights; the fused engine's limit is {}",
                       2 * layout.packed_count, kMaxWeightBytes);
  }
  return std::nullopt;
}

}  // namespace flashcnn::cuda::fused
