// What the public ops have in common. A job runs an op: it is constructed in the caller's workspace
// as `Job(shape, kernels, threads, arena)`, and then called with the op.
#pragma once

#include "common/pooling.hpp"
#include "host/core/parallel_for.hpp"
#include "host/core/variant.hpp"
#include "host/cpu/layout.hpp"
#include "host/cpu/phase_scheduler.hpp"
#include "host/cpu/range.hpp"

namespace flashcnn::cpu {

// Moving an element through memory takes about as long as this many multiply-adds.
inline constexpr double kCostOfElement = 8;

template <class Op, class Job>
constexpr Variant<Op> make_variant(std::string_view name,
                                   decltype(Variant<Op>::supports) supports = nullptr,
                                   decltype(Variant<Op>::suits) suits = nullptr) {
  using Shape = typename Op::Shape;
  return {.name = name,
          .supports = supports,
          .suits = suits,
          .scratch_bytes =
              [](const Shape& shape, const Device& device) {
                Arena arena;
                [[maybe_unused]] const Job job(shape, kernels_for(device), device.processors,
                                               arena);
                return arena.bytes();
              },
          .launch =
              [](const Shape& shape, const Op& op, const Launch& launch) {
                Arena arena(launch.scratch);
                Job(shape, kernels_for(launch.device), launch.device.processors, arena)(op);
              }};
}

// Calls `work(item, shard)` for each of `count` items.
template <class Work>
void for_each_item(int count, int shard_count, Work work) {
  parallel_for(shard_count, shard_count, [&](int shard) {
    const Range items = part(count, shard_count, shard);
    for (int item = items.first; item < items.end; ++item) work(item, shard);
  });
}

// Stages one image per shard between the kernels' layout and a tensor in PyTorch's layout. An image
// holds at most as many of the tensor's planes as the layout has channels.
class Staging {
 public:
  Staging(const Kernels& kernels, Layout layout, int shard_count, Arena& arena)
      : kernels_(kernels),
        layout_(layout),
        images_(arena.private_rows(shard_count, layout.size())) {}

  [[nodiscard]] float* image(int shard) const { return images_.row(shard); }
  [[nodiscard]] Range get_planes(int sample) const {
    return {sample * layout_.shape.channels, (sample + 1) * layout_.shape.channels};
  }
  [[nodiscard]] std::ptrdiff_t start(int plane) const {
    return std::ptrdiff_t{plane} * layout_.pixels();
  }

  float* read(const float* tensor, Range planes, int shard) const {
    get_layout(planes).from_planes(kernels_, tensor + start(planes.first), image(shard));
    return image(shard);
  }

  // If `relu_output` is set, the image is a gradient and is backpropagated through that ReLU.
  void write(float* tensor, Range planes, int shard, const float* relu_output = nullptr) const {
    const Layout layout = get_layout(planes);
    float* first = tensor + start(planes.first);
    layout.to_planes(kernels_, image(shard), first);
    if (relu_output == nullptr) return;
    kernels_.activation_gradient(Activation::relu, relu_output + start(planes.first), first, first,
                                 layout.shape.size());
  }

 private:
  [[nodiscard]] Layout get_layout(Range planes) const {
    return {{planes.size(), layout_.shape.rows, layout_.shape.columns}, layout_.pitch};
  }

  const Kernels& kernels_;
  Layout layout_;
  Matrix<float> images_;
};

// The same for argmax bytes, which kernels hold as floats.
class ArgmaxStaging {
 public:
  ArgmaxStaging(const Kernels& kernels, Layout layout, int width, int shard_count, Arena& arena)
      : staging_(kernels, layout, shard_count, arena),
        width_(width),
        planes_(arena.private_rows(shard_count, layout.shape.size())) {}

  [[nodiscard]] float* image(int shard) const { return staging_.image(shard); }

  float* read(const std::uint8_t* argmax, Range planes, int shard) const {
    const std::size_t start = staging_.start(planes.first);
    const std::size_t size = staging_.start(planes.size());
    const int width = width_;
    float* values = planes_.row(shard);
    for (std::size_t i = 0; i < size; ++i) {
      values[i] = static_cast<float>(load_argmax(argmax, width, start + i));
    }
    return staging_.read(values, {0, planes.size()}, shard);
  }

  void write(std::uint8_t* argmax, Range planes, int shard) const {
    const std::size_t start = staging_.start(planes.first);
    const std::size_t size = staging_.start(planes.size());
    const int width = width_;  // GCC must assume that a byte store aliases the members.
    float* values = planes_.row(shard);
    staging_.write(values, {0, planes.size()}, shard);
    for (std::size_t i = 0; i < size; ++i) {
      store_argmax(argmax, width, start + i, static_cast<int>(values[i]));
    }
  }

 private:
  Staging staging_;
  int width_;
  Matrix<float> planes_;
};

}  // namespace flashcnn::cpu
