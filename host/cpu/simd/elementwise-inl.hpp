// Kernels that visit each element once. Where common/ defines the arithmetic, they call it in a
// loop that the compiler vectorises for the instruction set at hand.
#if defined(FLASHCNN_CPU_SIMD_ELEMENTWISE) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_ELEMENTWISE
#undef FLASHCNN_CPU_SIMD_ELEMENTWISE
#else
#define FLASHCNN_CPU_SIMD_ELEMENTWISE
#endif

#include <algorithm>
#include <numbers>
#include <type_traits>

#include "common/activation.hpp"
#include "common/batch.hpp"
#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

// e^x = scale * (1 + rest), for |x| up to 88. Highway's `Exp` guards against more, and takes twice
// as long.
struct Exponential {
  Vector scale, rest;
};

HWY_INLINE Exponential exponential(Vector x) {
  // Adding this constant rounds to an integer, and leaves it in the low bits with the exponent
  // bias.
  const Vector rounder = splat(0x1.8p23F + 127);
  const Vector biased = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), rounder);
  const Vector twos = biased - rounder;
  constexpr float kRoughLn2 = 0x1.62e4p-1F;  // Short, so that its multiples are exact.
  const Vector r = hn::NegMulAdd(twos, splat(static_cast<float>(std::numbers::ln2 - kRoughLn2)),
                                 hn::NegMulAdd(twos, splat(kRoughLn2), x));
  // The Taylor series, evaluated by pairs of terms to shorten the dependency chain.
  const auto pair = [&](float first, float second)
                        HWY_ATTR { return hn::MulAdd(r, splat(1 / second), splat(1 / first)); };
  const Vector square = r * r;
  const Vector tail =
      hn::MulAdd(hn::MulAdd(pair(720, 5040), square, pair(24, 120)), square, pair(2, 6));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), biased));
  return {hn::BitCast(Floats(), exponent), hn::MulAdd(tail, square, r)};
}

// Unlike a minimum, this lets NaN through.
HWY_INLINE Vector clamp_above(Vector x, float max_value) {
  return hn::IfThenElse(x > splat(max_value), splat(max_value), x);
}

template <Activation kFunction>
HWY_INLINE Vector activated(Vector x) {
  if constexpr (kFunction == Activation::none) return x;
  if constexpr (kFunction == Activation::relu) return rectify(x);
  const Vector one = splat(1);
  if constexpr (kFunction == Activation::tanh) {
    const Vector size = clamp_above(hn::Abs(x), 10);  // Where tanh has rounded to 1.
    const auto [scale, rest] = exponential(size + size);
    const Vector less_one = hn::MulAdd(scale, rest, scale - one);
    return hn::CopySignToAbs(less_one / (less_one + splat(2)), x);
  }
  const auto [scale, rest] =
      exponential(hn::Xor(clamp_above(hn::Abs(x), 88), hn::AndNot(x, hn::SignBit(Floats()))));
  return one / hn::MulAdd(scale, rest, scale + one);
}

// Calls `visit` with the function as a `std::integral_constant`.
template <class Visit>
HWY_INLINE void with_constant(Activation function, Visit visit) {
  using enum Activation;
  if (function == none) visit(std::integral_constant<Activation, none>());
  if (function == relu) visit(std::integral_constant<Activation, relu>());
  if (function == sigmoid) visit(std::integral_constant<Activation, sigmoid>());
  if (function == tanh) visit(std::integral_constant<Activation, tanh>());
}

template <Activation kFunction>
void activate_each(const float* input, float* output, int count) {
  const int whole = count / kLanes * kLanes;
  for (int i = 0; i < whole; i += kLanes) store(activated<kFunction>(load(input + i)), output + i);
  if (whole == count) return;
  float tail[kLanes] = {};
  std::copy(input + whole, input + count, tail);
  store(activated<kFunction>(load(tail)), tail);
  std::copy_n(tail, count - whole, output + whole);
}

inline void activate_all(Activation function, const float* input, float* output, int count) {
  with_constant(function, [&](auto known) { activate_each<known()>(input, output, count); });
}

template <Activation kFunction>
void differentiate_each(const float* output, const float* gradient, float* result, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) {
    result[i] = activation_gradient(kFunction, output[i], gradient[i]);
  }
}

inline void activation_gradients(Activation function, const float* output, const float* gradient,
                                 float* result, int count) {
  with_constant(function,
                [&](auto known) { differentiate_each<known()>(output, gradient, result, count); });
}

HWY_FLATTEN inline void dropout(DropoutMask mask, const float* input, float* output, int pixels,
                                int pitch) {
  for (int pixel = 0; pixel < pixels; ++pixel, input += pitch, output += pitch) {
#pragma omp simd
    for (int channel = 0; channel < pitch; ++channel) {
      output[channel] = input[channel] * mask.factor(channel * pixels + pixel);
    }
  }
}

inline void scale_pixels(const SampleArrays& samples, std::ptrdiff_t offset, float* values,
                         int count) {
  const SampleArrays local = samples;  // `values` could alias the caller's divisor.
#pragma omp simd
  for (int i = 0; i < count; ++i) values[i] = local.transform_pixel(local.pixels[offset + i]);
}

inline void add(const float* addend, float* sum, std::ptrdiff_t count) {
#pragma omp simd
  for (std::ptrdiff_t i = 0; i < count; ++i) sum[i] += addend[i];
}

template <bool kAdaptive>
HWY_FLATTEN void update_each(UpdateRule rule, const float* gradient, float* weights, float* first,
                             float* second, std::ptrdiff_t count) {
  rule.adaptive = kAdaptive;  // As a constant, it leaves no branch in the loop.
#pragma omp simd
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    rule.apply(gradient[i], weights[i], first[i], second[i]);
  }
}

inline void update(UpdateRule rule, const float* gradient, float* weights, float* first,
                   float* second, std::ptrdiff_t count) {
  (rule.adaptive ? update_each<true> : update_each<false>)(rule, gradient, weights, first, second,
                                                           count);
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
