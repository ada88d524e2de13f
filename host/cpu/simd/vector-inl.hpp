// Definitions that all kernels use. Like every "-inl" header, it is included once per instruction
// set.
#if defined(FLASHCNN_CPU_SIMD_VECTOR) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_VECTOR
#undef FLASHCNN_CPU_SIMD_VECTOR
#else
#define FLASHCNN_CPU_SIMD_VECTOR
#endif

#include <hwy/highway.h>

#include <flashcnn/ops.hpp>

#include "host/cpu/kernels.hpp"

// Arrays of vectors stay in registers only if every loop over them is unrolled. With a sanitizer's
// check on every access, that is slow to compile.
#ifdef __SANITIZE_ADDRESS__
#define FLASHCNN_UNROLL
#else
#define FLASHCNN_UNROLL _Pragma("GCC unroll 32")
#endif

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
// Initialise a struct of these with braces. Its implicit constructor would be compiled for no
// instruction set, and NEON's vectors cannot be made there.
using Vector = hn::Vec<Floats>;

constexpr int kLanes = static_cast<int>(hn::MaxLanes(Floats()));
constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;
// The rest hold operands.
constexpr int kAccumulators = kRegisters * 3 / 4;

HWY_INLINE Vector zero() { return hn::Zero(Floats()); }
HWY_INLINE Vector splat(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }
HWY_INLINE void add_to(Vector value, float* to) { store(load(to) + value, to); }

HWY_INLINE Vector sum_of_rows(const float* first, Offsets rows, int count) {
  Vector total = zero();
  int row = 0;
  for (; row + 4 <= count; row += 4) {  // Only one addition in four waits for the last.
    total = total + ((load(first + rows[row]) + load(first + rows[row + 1])) +
                     (load(first + rows[row + 2]) + load(first + rows[row + 3])));
  }
  for (; row < count; ++row) total = total + load(first + rows[row]);
  return total;
}

// Unlike a maximum, this lets NaN through.
HWY_INLINE Vector rectify(Vector x) { return hn::IfThenZeroElse(x <= zero(), x); }

// The running maximum of a window, by the rule of `is_new_max`.
struct MaxIndices {
  Vector value;
  Vector position;

  HWY_INLINE void update_max(Vector candidate, float at) {
    const auto is_new_max = hn::Or(candidate > value, hn::IsNaN(candidate));
    value = hn::IfThenElse(is_new_max, candidate, value);
    position = hn::IfThenElse(is_new_max, splat(at), position);
  }
};

// Max pooling of a 2x2 window, and perhaps ReLU.
HWY_INLINE void store_pooled(Vector a, Vector b, Vector c, Vector d, bool relu, float* output,
                             float* max_indices) {
  MaxIndices best{a, zero()};
  best.update_max(b, 1);
  best.update_max(c, 2);
  best.update_max(d, 3);
  if (relu) {
    const auto cut = best.value <= zero();
    best = {hn::IfThenZeroElse(cut, best.value),
            hn::IfThenElse(cut, splat(kNoWinner), best.position)};
  }
  store(best.value, output);
  store(best.position, max_indices);
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
