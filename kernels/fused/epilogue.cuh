// A stage's activation and dropout, applied to values that are still in registers. The stage itself
// calls the forward function, and the next stage calls the backward one on its input gradient.
#pragma once

#include "common/activation.hpp"
#include "kernels/fused/pass.cuh"
#include "kernels/fused/pooling.cuh"

namespace flashcnn::cuda::fused {

// One channel, or two consecutive channels of which the first is even.
template <int kWidth>
struct Channels {
  float values[kWidth];

  // As bf16, in the low half or in both.
  __device__ static Bf16x2 load_bits(int offset) {
    return kWidth == 1 ? *shared_memory<std::uint16_t>(offset) : *shared_memory<Bf16x2>(offset);
  }
  __device__ static void store_bits(int offset, Bf16x2 bits) {
    if constexpr (kWidth == 1) {
      *shared_memory<std::uint16_t>(offset) = bits;
    } else {
      *shared_memory<Bf16x2>(offset) = bits;
    }
  }
};

// Takes outputs of the main layer, after pooling if the stage has it, and stores the stage's.
template <int kStage, class Net, int kWidth>
__device__ __forceinline__ void store_output(const Pass<Net>& pass, int image, Element first,
                                             Channels<kWidth> outputs) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  static constexpr TensorView view = s.output.reshape(s.stage.output, s.output_shape);
  constexpr Extent kExtent = s.stage.output.extent();
  constexpr bool kStoresLogits = kStage + 1 == kLayout<Net>.stage_count;
  // The conversion to bf16 applies ReLU at no cost.
  constexpr bool kDefersRelu = s.stage.activation == Activation::relu && !kStoresLogits;
  constexpr bool kHasPadding = kWidth > 1 && s.stage.output.channels % kVectorWidth != 0;
  float* values = outputs.values;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    const int index = first.get_flat_index(kExtent) + i * kExtent.area();
    const bool is_padding = kHasPadding && first.channel.value() + i >= s.stage.output.channels;
    if (!kDefersRelu) values[i] = is_padding ? 0 : activate(s.stage.activation, values[i]);
    if (s.stage.dropout != 0)
      values[i] *= pass.get_dropout_mask(image, s.dropout_index).factor(index);
    if (kStoresLogits && !is_padding) pass.get_logits(image)[index] = values[i];
  }
  outputs.store_bits(pass.get_arena_start(image) + view.get_offset(first),
                     kDefersRelu ? pack_rectified(values[0], values[kWidth - 1])
                                 : pack(values[0], values[kWidth - 1]));
}

// Takes gradients of the stage's output, in its stored shape, and stores those of the main layer's.
template <int kStage, class Net, int kWidth>
__device__ __forceinline__ void store_output_gradient(const Pass<Net>& pass, int image,
                                                      Element first, Channels<kWidth> gradients) {
  static constexpr StageLayout s = kLayout<Net>.stages[kStage];
  constexpr Extent kExtent = s.output_shape.extent();
  constexpr bool kIsRelu = s.stage.activation == Activation::relu;
  const int arena = pass.get_arena_start(image);
  const Bf16x2 outputs = gradients.load_bits(arena + s.output.get_offset(first));
  float* values = gradients.values;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) {
    if constexpr (kIsRelu) {
      constexpr float kScale = DropoutMask(0, 0, 0, s.stage.dropout).scale();
      values[i] *= kScale;
    } else {
      const int index = first.get_flat_index(kExtent) + i * kExtent.area();
      if (s.stage.dropout != 0)
        values[i] *= pass.get_dropout_mask(image, s.dropout_index).factor(index);
      const float output =
          (i == 0 ? first_of(outputs) : second_of(outputs)) * (1 - s.stage.dropout);
      values[i] = activation_gradient(s.stage.activation, output, values[i]);
    }
  }
  // After ReLU a dropped element has output 0 too, so one mask serves both.
  const Bf16x2 gradient =
      pack(values[0], values[kWidth - 1]) & (kIsRelu ? mask_nonzero(outputs) : ~0U);
  if constexpr (s.stage.pooled && s.gradient.is_patched) {
    const std::uint32_t argmax = gradients.load_bits(arena + get_argmax_offset(s.argmax, first)) >>
                                 8 * (first.channel.quotient() & 1);
    const Unpooler unpooler(argmax, 0);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Element pixel{first.channel, {i / 2, first.row.value()}, {i % 2, first.column.value()}};
      gradients.store_bits(arena + s.gradient.get_offset(pixel),
                           unpooler.unpool(gradient, i / 2, i % 2));
    }
  } else {
    gradients.store_bits(arena + s.gradient.get_offset(first), gradient);
  }
}

}  // namespace flashcnn::cuda::fused
