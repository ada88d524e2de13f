// The two orders in which a sample is stored.
#pragma once

#include <algorithm>

#include "host/cpu/arena.hpp"

namespace flashcnn::cpu {

// HWC order with `pitch` floats per pixel, as the kernels need it. PyTorch's CHW order is the
// special case of a single pixel with every element as a channel.
struct Layout {
  ImageShape shape;
  int pitch;

  static Layout padded(const Kernels& kernels, ImageShape shape) {
    return {shape, check_int_range(round_up<std::int64_t>(shape.channels, kernels.lanes))};
  }
  static Layout planar(const Kernels& kernels, ImageShape shape) {
    return padded(kernels, {shape.size(), 1, 1});
  }

  [[nodiscard]] int pixels() const { return shape.extent().area(); }
  [[nodiscard]] int size() const { return check_int_range(std::int64_t{pixels()} * pitch); }
  // Whether the two orders are the same.
  [[nodiscard]] bool is_planar() const { return pixels() == 1 || pitch == 1; }

  void from_planes(const Kernels& kernels, const float* planes, float* image) const {
    if (is_planar()) return void(std::copy_n(planes, shape.size(), image));
    kernels.transpose({planes, pixels()}, {shape.channels, pixels()}, {image, pitch});
  }
  void to_planes(const Kernels& kernels, const float* image, float* planes) const {
    if (is_planar()) return void(std::copy_n(image, shape.size(), planes));
    kernels.transpose({image, pitch}, {pixels(), shape.channels}, {planes, pixels()});
  }
};

}  // namespace flashcnn::cpu
