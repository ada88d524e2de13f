// A stage without weights: pooling of any shape, or only an activation and dropout. Called by all
// compute warps, between two barriers.
#pragma once

#include "common/pooling.hpp"
#include "kernels/fused/epilogue.cuh"

namespace flashcnn::cuda::fused {

template <class Net, int kStage>
__device__ __forceinline__ std::uint8_t* get_argmax(int image, SplitIndex<3> channel, int y,
                                                    int x) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  const int element = (y * s.used_output.columns + x) * s.stage.output.channels + channel.value();
  return shared_memory<std::uint8_t>(Pass<Net>::get_arena_start(image) + s.argmax.start +
                                     element * s.argmax_width());
}

template <int kStage, class Net>
__device__ __forceinline__ void run_elementwise_forward(const Pass<Net>& pass) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  pass.template for_each_element<s.input_shape.channels, s.used_output>(
      [&](int image, SplitIndex<3> channel, int row, int column) {
        const auto load_input = [&](int y, int x) {
          return load_bf16(pass.get_arena_start(image) + s.input.get_offset({channel, {y}, {x}}));
        };
        const PoolWindow window(s.stage.head.pool(1), row, column);
        float value = 0;
        if constexpr (s.stage.head.kind == LayerKind::maxpool) {
          const auto [maximum, argmax] = window.max(load_input);
          store_argmax(get_argmax<Net, kStage>(image, channel, row, column), s.argmax_width(), 0,
                       argmax);
          value = maximum;
        } else {
          value = s.stage.pools_alone() ? window.mean(load_input) : load_input(row, column);
        }
        store_output<kStage>(pass, image, {channel, {row}, {column}}, Channels<1>{value});
      });
}

template <int kStage, class Net>
__device__ __forceinline__ void run_elementwise_input_gradient(const Pass<Net>& pass) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  static constexpr TensorView gradients = s.gradient.reshape(s.stage.output, s.output_shape);
  pass.template for_each_element<s.input_shape.channels, s.used_input>([&](int image,
                                                                           SplitIndex<3> channel,
                                                                           int row, int column) {
    // Without a pooling layer the window is one pixel, and its mean is that pixel.
    const float sum = sum_over_windows(
        s.stage.head.pool(1), row, column, [&](int y, int x, const PoolWindow& window) {
          if (y >= s.used_output.rows || x >= s.used_output.columns) return 0.0F;
          const float gradient =
              load_bf16(pass.get_arena_start(image) + gradients.get_offset({channel, {y}, {x}}));
          if constexpr (s.stage.head.kind == LayerKind::maxpool) {
            const int argmax =
                load_argmax(get_argmax<Net, kStage>(image, channel, y, x), s.argmax_width(), 0);
            return argmax == window.position(row, column) ? gradient : 0;
          } else {
            return gradient / window.divisor();
          }
        });
    store_output_gradient<kStage - 1>(pass, image, {channel, {row}, {column}}, Channels<1>{sum});
  });
}

}  // namespace flashcnn::cuda::fused
