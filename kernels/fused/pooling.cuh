// 2x2 max pooling and its backward pass, in the registers of a convolution's epilogue.
#pragma once

#include "kernels/fused/block.cuh"

namespace flashcnn::cuda::fused {

// 2x2 max pooling of two channels in each of two groups. The argmax is found from the sign bits of
// differences, which are gathered four to a word. Of equal values the first is the maximum.
class PatchPooler {
 public:
  // For element 2 * channel + group.
  __device__ __forceinline__ float pool(int element, float v0, float v1, float v2, float v3) {
    const float upper = max_or_nan(v0, v1);
    const float lower = max_or_nan(v2, v3);
    differences_[0][element] = v0 - v1;
    differences_[1][element] = v2 - v3;
    differences_[2][element] = upper - lower;
    return max_or_nan(upper, lower);
  }

  // One byte per element. Bit 7 says that the maximum is in the lower row, and bit 6 that it is in
  // the right column.
  __device__ __forceinline__ std::uint32_t get_argmax() const {
    constexpr std::uint32_t kSignBits = 0x80808080;
    const std::uint32_t is_lower = gather_signs(differences_[2]);
    const std::uint32_t is_right =
        select_bits(is_lower, gather_signs(differences_[1]), gather_signs(differences_[0]));
    return select_bits(kSignBits, is_lower, is_right >> 1);
  }

 private:
  __device__ static std::uint32_t gather_signs(const float (&values)[4]) {
    const auto gather = [&](int i) {
      return __byte_perm(__float_as_uint(values[i]), __float_as_uint(values[i + 1]), 0x73);
    };
    return __byte_perm(gather(0), gather(2), 0x5410);
  }
  __device__ static std::uint32_t select_bits(std::uint32_t mask, std::uint32_t set,
                                              std::uint32_t clear) {
    return apply_truth_table<(kInputA & kInputB) | (~kInputA & kInputC)>(mask, set, clear);
  }

  float differences_[3][4] = {};
};

// Of the two bytes that hold a channel's argmax in each of a pair of groups.
constexpr int get_argmax_offset(const TensorView& argmax, Element element) {
  element.channel = {element.channel.remainder(), element.channel.quotient() >> 1};
  return argmax.get_offset(element);
}

// The argmax of two channels, as masks of their halves of a `Bf16x2`.
class Unpooler {
 public:
  Unpooler() = default;
  // `group` is 0 or 1, within the pair of groups that share `argmax`.
  __device__ Unpooler(std::uint32_t argmax, int group)
      : is_lower_(extend_byte_signs(argmax, group)),
        is_right_(extend_byte_signs(argmax << 1, group)) {}

  // The gradient of pixel (dy, dx): `pooled` in the channels whose maximum it is, and else zero.
  __device__ __forceinline__ Bf16x2 unpool(Bf16x2 pooled, int dy, int dx) const {
    if (dy == 0)
      return dx == 0 ? mask<~kInputB & ~kInputC>(pooled) : mask<~kInputB & kInputC>(pooled);
    return dx == 0 ? mask<kInputB & ~kInputC>(pooled) : mask<kInputB & kInputC>(pooled);
  }

 private:
  template <int kTable>
  __device__ Bf16x2 mask(Bf16x2 pooled) const {
    return apply_truth_table<kInputA & kTable>(pooled, is_lower_, is_right_);
  }

  std::uint32_t is_lower_, is_right_;
};

}  // namespace flashcnn::cuda::fused
