// Computes a `Layout` from a layer list.
#pragma once

#include "kernels/common/banks.hpp"
#include "kernels/fused/layout.hpp"

namespace flashcnn::cuda::fused {

// Sizes are ints. The caller has checked that no tensor of the model can overflow them.
class Planner {
 public:
  constexpr Planner(const Layer* layers, int count) {
    layout_.input = layers[0].input;
    layout_.outputs = layers[count - 1].output.size();
    find_stages(layers, count);
    if (layout_.stage_count == 0 || layout_.stage_count > kMaxStageCount) return;
    find_used_extents();
    allocate(2 * layout_.descriptor_bytes);
    for (int i = 0; i < layout_.stage_count; ++i) plan_stage(layout_.stages[i], i == 0);
    connect_stages();
    find_buckets();
    // One `ldmatrix` reads a vector of each of 8 images, which must be in distinct banks.
    layout_.arena_bytes = pad_like(arena_bytes_, kVectorBytes, kMatrixBytes);
  }

  [[nodiscard]] constexpr const Layout& layout() const { return layout_; }

 private:
  constexpr int allocate(int bytes) {
    const int start = arena_bytes_;
    arena_bytes_ += round_up(bytes, kVectorBytes);
    return start;
  }

  // [group][row][column], followed by zeros up to `min_vectors`.
  constexpr TensorView allocate_planar(int channels, Extent extent, int min_vectors = 0) {
    const int vectors = std::max(count_groups(channels) * extent.area(), min_vectors);
    return {allocate(vectors * kVectorBytes), extent.columns * kVectorBytes,
            extent.area() * kVectorBytes};
  }

  // [row][plane][column], with `halo` columns of zeros between planes. The pitch keeps 8
  // consecutive points of a traversal that is `traversal_columns` wide in distinct banks, across
  // rows too.
  constexpr TensorView allocate_interleaved(int planes, Extent grid, int traversal_columns,
                                            int halo = 0) {
    const int width = grid.columns + halo;
    const int pitch = pad_like(planes * width, traversal_columns, 8);
    return {allocate((halo + grid.rows * pitch) * kVectorBytes) + halo * kVectorBytes,
            pitch * kVectorBytes, width * kVectorBytes};
  }

  constexpr void find_stages(const Layer* layers, int count) {
    ImageShape produced = layout_.input;
    bool follows_conv = false;
    for (int first = 0; first < count;) {
      Stage stage = stage_at(layers, count, first);
      first = stage.end;
      if (!stage.has_head()) {
        if (stage.activation == Activation::none && stage.dropout == 0) continue;
        stage.head.input = stage.output = produced;
      }
      const bool takes_unflattened = follows_conv && stage.head.kind == LayerKind::dense;
      // Only elementwise stages reshape their output, so one copies a convolution's.
      if (follows_conv && !takes_unflattened && stage.head.input != produced) {
        append_stage({.head = {.input = produced}, .output = produced}, produced);
      }
      append_stage(stage, takes_unflattened ? produced : stage.head.input);
      produced = stage.output;
      follows_conv = stage.head.kind == LayerKind::conv;
    }
  }

  constexpr void append_stage(const Stage& stage, ImageShape input_shape) {
    const int index = layout_.stage_count++;
    if (index >= kMaxStageCount) return;
    StageLayout& s = layout_.stages[index];
    s.stage = stage;
    s.input_shape = input_shape;
    s.output_shape = stage.output;
    if (index > 0) {
      layout_.stages[index - 1].output_shape = input_shape;
      s.has_input_gradient = layout_.stages[index - 1].has_output_gradient;
    }
    s.has_output_gradient = s.has_input_gradient || stage.head.has_weights();
    if (stage.dropout == 0) return;
    s.dropout_index = dropout_count_++;
    layout_.descriptor_bytes += sizeof(DropoutMask);
  }

  constexpr void find_used_extents() {
    for (int i = layout_.stage_count - 1; i >= 0; --i) {
      StageLayout& s = layout_.stages[i];
      const bool uses_all = i + 1 == layout_.stage_count || s.output_shape != s.stage.output;
      s.used_output = uses_all ? s.stage.output.extent() : layout_.stages[i + 1].used_input;
      s.used_input = s.input_shape.extent();
      if (s.is_dense()) continue;
      const Layer& layer = s.stage.head;
      const auto trim = [&](int Extent::* axis) {
        const int outputs = (s.stage.pooled ? 2 : 1) * s.used_output.*axis;
        const int end = (outputs - 1) * layer.stride.*axis + layer.window.*axis - layer.pad.*axis;
        s.used_input.*axis = std::min(std::max(end, 1), s.used_input.*axis);
      };
      trim(&Extent::rows);
      trim(&Extent::columns);
    }
  }

  constexpr void plan_stage(StageLayout& s, bool is_first) {
    if (s.is_conv()) {
      plan_conv_input(s, is_first);
      plan_conv_gradient(s);
      plan_weight_gradient_tasks(s);
    } else if (s.is_dense()) {
      plan_dense(s);
    } else {
      s.input = allocate_planar(s.input_shape.channels, s.used_input);
      const Extent stored = s.output_shape == s.stage.output ? s.used_output : Extent{1, 1};
      if (s.has_output_gradient) s.gradient = allocate_planar(s.output_shape.channels, stored);
      s.argmax.start = allocate(s.stage.output.channels * s.used_output.area() * s.argmax_width());
    }
    s.first_packed = layout_.packed_count;
    layout_.packed_count += s.weights.size();
  }

  constexpr void plan_conv_input(StageLayout& s, bool is_first) {
    const Layer& layer = s.stage.head;
    const int row_channels = s.input_shape.channels * layer.window.columns;
    s.has_im2col = is_first && s.input_shape == layout_.input &&
                   s.input_shape.channels < kVectorWidth &&
                   count_groups(row_channels) < layer.window.columns;
    s.window = {layer.window.rows, s.has_im2col ? 1 : layer.window.columns};
    s.stride = {layer.stride.rows, s.has_im2col ? 1 : layer.stride.columns};
    const auto measure_padded = [&](int Extent::* axis) {
      return (2 * s.patches().*axis - 1) * s.stride.*axis + s.window.*axis;
    };
    Extent padded{measure_padded(&Extent::rows), measure_padded(&Extent::columns)};
    if (!s.has_im2col) {
      padded = {std::max(padded.rows, layer.pad.rows + s.used_input.rows),
                std::max(padded.columns, layer.pad.columns + s.used_input.columns)};
    }
    const int groups = count_groups(s.has_im2col ? row_channels : s.input_shape.channels);
    s.input = allocate_interleaved(4 * groups, count_patches(padded), s.patches().columns);
    s.input.is_patched = true;
    if (!s.has_im2col) s.input.origin = layer.pad;

    s.weights = {layer.output.channels, groups, s.window.area(),
                 count_groups(layer.output.channels), groups * s.window.area() + layer.bias};
    s.first_partial = layout_.partial_count;
    layout_.partial_count += s.weights.size();
  }

  constexpr void plan_conv_gradient(StageLayout& s) {
    int halo = 0;
    int traversal_columns = s.patches().columns;
    const int components = s.has_input_gradient ? std::min(s.stride.columns, s.window.columns) : 0;
    for (int first_tap = 0; first_tap < components; ++first_tap) {
      const PolyphaseAxis axis = s.get_polyphase_axis(&Extent::columns, first_tap);
      traversal_columns = ceil_div(axis.pixels, 2);
      const int end = traversal_columns + ((axis.origin + axis.taps) >> 1);
      halo = std::max(halo, std::max(-(axis.origin >> 1), end - s.patches().columns));
    }
    const int groups = s.weights.filter_groups;
    const int argmax_planes = ceil_div(groups, 2);
    const Extent grid{s.patches().rows + 1, s.patches().columns};
    // The input gradient loads each element many times, so a small gradient is stored unpooled.
    constexpr int kMaxUnpooledBytes = 20 << 10;
    const int unpooled_bytes = 4 * groups * grid.rows * (grid.columns + halo) * kVectorBytes;
    if (s.stage.pooled && (!s.has_input_gradient || unpooled_bytes > kMaxUnpooledBytes)) {
      s.gradient = s.argmax =
          allocate_interleaved(groups + argmax_planes, grid, traversal_columns, halo);
      s.argmax.start += groups * s.gradient.plane_stride;
      return;
    }
    s.gradient = allocate_interleaved(4 * groups, grid, traversal_columns, halo);
    s.gradient.is_patched = true;
    if (s.stage.pooled) s.argmax = allocate_planar(argmax_planes * kVectorWidth, s.patches());
  }

  // Neighbouring taps share their input fragments, so a task takes as many as its registers hold.
  constexpr void plan_weight_gradient_tasks(StageLayout& s) {
    constexpr int kMaxTapCount = 10;
    constexpr int kMaxSplitTaskCount = 4;
    constexpr int kMaxSliceBytes = 12 << 10;
    const auto find_divisor = [](int n, int limit) {
      while (n % limit != 0) --limit;
      return limit;
    };
    s.tap_tile.columns = find_divisor(s.window.columns, kMaxTapCount);
    s.tap_tile.rows = find_divisor(s.window.rows, kMaxTapCount / s.tap_tile.columns);
    // Without an input gradient to compute, a few tasks would leave most warps idle.
    const int slice_bytes = s.weights.size() * static_cast<int>(sizeof(float));
    s.splits_pixels = !s.has_input_gradient && slice_bytes <= kMaxSliceBytes &&
                      s.weight_gradient_task_count() <= kMaxSplitTaskCount;
    if (s.splits_pixels) layout_.slice_bytes = slice_bytes;
  }

  // The input vector ends with the constant 1 that the bias multiplies. The input and the gradient
  // are padded to whole tiles, and are adjacent, since they are stored to global memory together.
  constexpr void plan_dense(StageLayout& s) {
    const Layer& layer = s.stage.head;
    const int groups = count_groups(s.input_shape.channels);
    const int taps = s.used_input.area();
    s.weights = {layer.output.channels, groups, taps,
                 round_up(count_groups(layer.output.channels), 2),
                 round_up(groups * taps + layer.bias, 2)};
    s.input = allocate_planar(s.input_shape.channels, s.used_input, s.weights.columns);
    s.gradient = allocate_planar(layer.output.channels, {1, 1}, s.weights.filter_groups);
    s.first_operand = layout_.operand_tile_count;
    layout_.operand_tile_count += (s.weights.columns + s.weights.filter_groups) / 2;
    if (!s.can_shard()) return;
    int& count = layout_.sharded_product_count;
    count = std::max(count,
                     std::max(s.get_sharded_shape(false).size(), s.get_sharded_shape(true).size()));
  }

  constexpr void connect_stages() {
    const int last = layout_.stage_count - 1;
    for (int i = 0; i < last; ++i) layout_.stages[i].output = layout_.stages[i + 1].input;
    const ImageShape logits = layout_.stages[last].output_shape;
    layout_.stages[last].output = allocate_planar(logits.channels, logits.extent());
    layout_.logits_start = allocate(layout_.outputs * static_cast<int>(sizeof(float)));
    layout_.label_start = allocate(sizeof(int));
  }

  // The first layer with weights is alone, since nothing hides its latency. The dense layers at the
  // end finish their gradients first and need their weights last. The other layers are the third.
  constexpr void find_buckets() {
    int last_conv = -1;
    for (int i = 0; i < layout_.stage_count; ++i) {
      if (layout_.stages[i].is_conv()) last_conv = i;
    }
    int previous_kind = -1;
    for (int i = 0; i < layout_.stage_count; ++i) {
      const StageLayout& s = layout_.stages[i];
      if (!s.stage.head.has_weights()) continue;
      const int kind = !s.has_input_gradient ? 0 : i <= last_conv ? 1 : 2;
      if (kind != previous_kind) layout_.buckets[layout_.bucket_count++].first_stage = i;
      previous_kind = kind;
      Bucket& bucket = layout_.buckets[layout_.bucket_count - 1];
      bucket.end_stage = i + 1;
      bucket.task_count += s.update_task_count();
    }
    assign_exchange_warps();
  }

  // In proportion to the update tasks.
  constexpr void assign_exchange_warps() {
    Bucket* buckets = layout_.buckets;
    for (int assigned = layout_.bucket_count; assigned < kExchangeWarpCount; ++assigned) {
      Bucket* busiest = buckets;
      for (Bucket* b = buckets; b < buckets + layout_.bucket_count; ++b) {
        if (b->task_count * busiest->warp_count > busiest->task_count * b->warp_count) busiest = b;
      }
      ++busiest->warp_count;
    }
    for (int i = 1; i < layout_.bucket_count; ++i) {
      buckets[i].first_warp = buckets[i - 1].first_warp + buckets[i - 1].warp_count;
    }
  }

  Layout layout_;
  int arena_bytes_ = 0;
  int dropout_count_ = 0;
};

// `Net` has a static constexpr array `kLayers`.
template <class Net>
inline constexpr Layout kLayout =
    Planner(Net::kLayers, sizeof(Net::kLayers) / sizeof(Layer)).layout();

}  // namespace flashcnn::cuda::fused
