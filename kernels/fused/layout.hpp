// The shared-memory layout of a model in the fused kernel. The kernel evaluates it at compile time,
// and the host at run time, to check that a model fits and to size its buffers.
//
//   | convolution weights | arena of image 0 | arena of image 1 | ... | dense weights | workspace |
//
// An arena holds one image's activations and gradients. The host chooses the number of arenas and
// which dense weights are resident. Shared memory is cleared once per launch; padding and halos are
// never written, so they stay zero.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/random.hpp"
#include "common/stage.hpp"
#include "kernels/tensor_core/layout.hpp"

namespace flashcnn::cuda::fused {

using tensor_core::kTileSize;
using tensor_core::kVectorBytes;
using tensor_core::kVectorWidth;

inline constexpr int kWarpCount = 16;
inline constexpr int kThreadCount = 32 * kWarpCount;
inline constexpr int kExchangeWarpCount = 8;  // The others compute.
inline constexpr int kMaxStageCount = 16;
inline constexpr int kMaxImageCount = 8;  // Per pass: the rows of an 8x8 matrix.
inline constexpr int kMaxBucketCount = 3;

inline constexpr int kMatrixSize = kVectorWidth * kVectorWidth;
inline constexpr int kMatrixBytes = kVectorWidth * kVectorBytes;

constexpr int count_groups(int channels) { return ceil_div(channels, kVectorWidth); }

// A patch is 2x2 pixels: one pooling window.
constexpr Extent count_patches(Extent pixels) {
  return {ceil_div(pixels.rows, 2), ceil_div(pixels.columns, 2)};
}

// An index in two parts, `(blocks << kBits) + rest`. Where `rest` is a constant, so is its share of
// an address, which the compiler cannot deduce from the sum.
template <int kBits>
struct SplitIndex {
  int rest;
  int blocks = 0;

  [[nodiscard]] constexpr int value() const { return blocks * (1 << kBits) + rest; }
  [[nodiscard]] constexpr int quotient() const { return blocks + (rest >> kBits); }
  [[nodiscard]] constexpr int remainder() const { return rest & ((1 << kBits) - 1); }
  constexpr SplitIndex operator+(int offset) const { return {rest + offset, blocks}; }
};

// The coordinates of an element: a channel within a group, and a pixel within a patch.
struct Element {
  SplitIndex<3> channel;
  SplitIndex<1> row, column;

  [[nodiscard]] constexpr int get_flat_index(Extent extent) const {
    return (channel.value() * extent.rows + row.value()) * extent.columns + column.value();
  }
};

constexpr Element make_element(int channel, int row, int column) {
  return {{channel}, {row}, {column}};
}

// A bf16 tensor in an arena. Its unit is the channel vector: 8 channels of one pixel, which is one
// row of an `ldmatrix`. A plane holds one vector per grid point.
//
// With `is_patched`, a grid point is a patch, and each channel group has four planes, one per pixel
// of the patch. The same pixel of consecutive patches is then contiguous, and free of bank
// conflicts.
struct TensorView {
  int start = 0;
  int row_stride = 0;
  int plane_stride = kVectorBytes;
  bool is_patched = false;
  Extent origin{0, 0};
  Extent unflattened{1, 1};  // The extent of the producer, if its consumer sees a flattened tensor.

  [[nodiscard]] constexpr int group_stride() const { return (is_patched ? 4 : 1) * plane_stride; }
  // Of pixel (dy, dx) within a patch.
  [[nodiscard]] constexpr int get_pixel_offset(int dy, int dx) const {
    return is_patched ? (2 * dy + dx) * plane_stride : 0;
  }
  [[nodiscard]] constexpr int get_point_offset(int row, int column) const {
    return start + row * row_stride + column * kVectorBytes;
  }

  [[nodiscard]] constexpr int get_offset(Element element) const {
    if (unflattened.area() > 1) element = make_element(element.get_flat_index(unflattened), 0, 0);
    const SplitIndex<1> y = element.row + origin.rows;
    const SplitIndex<1> x = element.column + origin.columns;
    const int point = is_patched ? get_point_offset(y.quotient(), x.quotient()) +
                                       get_pixel_offset(y.remainder(), x.remainder())
                                 : get_point_offset(y.value(), x.value());
    if (group_stride() == kVectorBytes) return point + 2 * element.channel.value();
    return point + element.channel.quotient() * group_stride() + 2 * element.channel.remainder();
  }

  // For a producer of shape `produced`, when the tensor is stored with shape `stored`.
  [[nodiscard]] constexpr TensorView reshape(ImageShape produced, ImageShape stored) const {
    TensorView view = *this;
    if (produced != stored) view.unflattened = produced.extent();
    return view;
  }
};

// A layer's weights as 8x8 matrices of [filter][channel], in the order [filter group][column].
// Column `group * taps + tap` holds one channel group of one tap, and the next one holds the bias
// as its channel 0. `ldmatrix` reads a matrix or its transpose without bank conflicts, and a
// gradient leaves the accumulators in the same order.
struct PackedWeights {
  int filters = 0;
  int groups = 0;
  int taps = 1;
  int filter_groups = 0;
  int columns = 0;

  [[nodiscard]] constexpr int bias_column() const { return groups * taps; }
  [[nodiscard]] constexpr int get_matrix_index(int filter_group, int column) const {
    return filter_group * columns + column;
  }
  [[nodiscard]] constexpr int size() const { return filter_groups * columns * kMatrixSize; }
  [[nodiscard]] constexpr int bytes() const { return 2 * size(); }
};

// One axis of one polyphase component of a convolution's input gradient. It is a correlation with
// stride 1:
//   dX[first_pixel + stride * i] = sum over j of W[last_tap - stride * j] dY[i + origin + j].
struct PolyphaseAxis {
  int first_pixel, pixels, taps, last_tap, origin;

  // `first_tap` is below both `stride` and `window`.
  constexpr PolyphaseAxis(int first_tap, int input, int window, int stride, int pad)
      : first_pixel(((first_tap - pad) % stride + stride) % stride),
        pixels(ceil_div(std::max(input - first_pixel, 0), stride)),
        taps(ceil_div(window - first_tap, stride)),
        last_tap(first_tap + stride * (taps - 1)),
        origin((first_pixel + pad) / stride - (taps - 1)) {}
};

// Conv updates take this many weights per warp, and dense updates one 16x16 tile.
inline constexpr int kConvUpdateSize = 32;

// The GEMM of a sharded dense layer, in tasks of 32 samples by 32 outputs and steps of 16 inputs.
inline constexpr int kShardedTileSize = 32;

struct ShardedShape {
  int column_tasks, step_count;
  int slice_count = 1;  // A power of two, which gives a batch of 128 up to 1,024 tasks.

  constexpr ShardedShape(int output_vectors, int input_vectors)
      : column_tasks(ceil_div(output_vectors * kVectorWidth, kShardedTileSize)),
        step_count(input_vectors / 2) {
    while (slice_count < 64 && slice_count * column_tasks <= 128 && 8 * slice_count <= step_count)
      slice_count *= 2;
  }

  // Of the partial results of one sample.
  [[nodiscard]] constexpr int size() const { return slice_count * column_tasks * kShardedTileSize; }
};

struct StageLayout {
  Stage stage{};
  ImageShape input_shape{};   // As stored. A dense layer takes a convolution's output unflattened.
  ImageShape output_shape{};  // As stored: the next stage's `input_shape`.
  // Rows and columns that a later pooling layer drops are never computed. These are the rest.
  Extent used_input{}, used_output{};
  bool has_input_gradient = false;   // Whether an earlier stage has weights.
  bool has_output_gradient = false;  // Whether this or an earlier stage has weights.
  int dropout_index = 0;             // Among the stages with dropout.

  TensorView input{}, output{};
  // Of the main layer's output. A convolution's ends with a row of zeros, which stands for every
  // row outside the tensor. Unless it `is_patched`, it is stored pooled, and unpooled as it is
  // loaded.
  TensorView gradient{};
  // After a convolution: 2-bit codes, for two channel groups per vector. Otherwise: bytes.
  TensorView argmax{};

  // A first layer with few input channels uses a partial im2col along the width: a vector holds one
  // row of the kernel window, and the window becomes a single column.
  bool has_im2col = false;
  Extent window{1, 1}, stride{1, 1};  // Over `input`.
  Extent tap_tile{1, 1};              // The taps in one task of the weight gradient.
  bool splits_pixels = false;         // Whether the weight gradient uses split-K.

  PackedWeights weights{};
  int first_packed = 0;   // Of `weights`, among the model's.
  int first_partial = 0;  // Of a convolution's weights, among all convolutions'.
  int first_operand = 0;  // Of a dense layer's input and gradient tiles, among a sample's.

  [[nodiscard]] constexpr bool is_conv() const { return stage.head.kind == LayerKind::conv; }
  [[nodiscard]] constexpr bool is_dense() const { return stage.head.kind == LayerKind::dense; }
  // The patches of the convolution's output that are computed.
  [[nodiscard]] constexpr Extent patches() const {
    return stage.pooled ? used_output : count_patches(used_output);
  }
  [[nodiscard]] constexpr PolyphaseAxis get_polyphase_axis(int Extent::* axis,
                                                           int first_tap) const {
    return {first_tap, used_input.*axis, window.*axis, stride.*axis, stage.head.pad.*axis};
  }
  [[nodiscard]] constexpr int weight_gradient_task_count() const {
    return ceil_div(weights.filter_groups, 2) * weights.groups * (weights.taps / tap_tile.area());
  }
  [[nodiscard]] constexpr int update_task_count() const {
    return weights.size() / (is_conv() ? kConvUpdateSize : kTileSize * kTileSize);
  }
  // Below this size, reading the weights takes less time than sharding's two grid barriers.
  [[nodiscard]] constexpr bool can_shard() const {
    return is_dense() && weights.bytes() > 256 << 10;
  }
  [[nodiscard]] constexpr ShardedShape get_sharded_shape(bool is_backward) const {
    return is_backward ? ShardedShape(weights.columns, weights.filter_groups)
                       : ShardedShape(weights.filter_groups, weights.columns);
  }
  [[nodiscard]] constexpr int argmax_width() const {
    return stage.head.kind == LayerKind::maxpool ? stage.head.pool(1).argmax_width() : 0;
  }

  // The index in `Model::parameters()` of an element of `weights`, or -1 for padding.
  [[nodiscard]] constexpr int get_parameter_index(int packed_index) const {
    const Layer& layer = stage.head;
    const int matrix = packed_index / kMatrixSize;
    const int column = matrix % weights.columns;
    const int filter =
        matrix / weights.columns * kVectorWidth + packed_index / kVectorWidth % kVectorWidth;
    const int channel = column / weights.taps * kVectorWidth + packed_index % kVectorWidth;
    if (filter >= weights.filters) return -1;
    if (layer.bias && column == weights.bias_column() && packed_index % kVectorWidth == 0) {
      return layer.bias_offset() + filter;
    }
    const int width = has_im2col ? layer.window.columns : 1;
    if (channel >= input_shape.channels * width) return -1;
    return layer.offset + filter * layer.fan_in() +
           (channel / width * weights.taps + column % weights.taps) * width + channel % width;
  }
};

// Consecutive stages whose gradients are reduced together, by warps of their own.
struct Bucket {
  int first_stage = 0, end_stage = 0;
  int task_count = 0;
  int first_warp = 0, warp_count = 1;  // Among the exchange warps.
};

// The sample in an arena. One `DropoutMask` per stage with dropout follows it.
struct SampleDescriptor {
  int sample;
  Extent shift;
};

struct Layout {
  StageLayout stages[kMaxStageCount] = {};
  int stage_count = 0;  // If it exceeds `kMaxStageCount`, nothing else is set.
  Bucket buckets[kMaxBucketCount] = {};
  int bucket_count = 0;
  ImageShape input{};
  int outputs = 0;

  int packed_count = 0;
  int partial_count = 0;          // Per block.
  int operand_tile_count = 0;     // Per sample.
  int sharded_product_count = 0;  // Per sample.
  int slice_bytes = 0;            // Of the workspace, for one split-K slice of a weight gradient.

  // An arena starts with two descriptors: this pass's and the next one's.
  int descriptor_bytes = sizeof(SampleDescriptor);
  int logits_start = 0;
  int label_start = 0;
  int arena_bytes = 0;

  [[nodiscard]] constexpr int get_arena_start(int image) const {
    return 2 * partial_count + image * arena_bytes;
  }
};

// A dense layer is divided into about this many tasks. Its split-K slices use the workspace.
inline constexpr int kDenseTaskCount = 8;
inline constexpr int kDenseSliceBytesPerImage = kDenseTaskCount * kTileSize * sizeof(float);

}  // namespace flashcnn::cuda::fused
