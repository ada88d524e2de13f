// The sm_80 instructions that the tensor-core kernels are made of. Built for an older chip they
// trap, and the host never chooses a kernel that has them.
#pragma once

#include <cstdint>

#include "kernels/common/thread.cuh"

#if __CUDA_ARCH__ >= 800
#define FLASHCNN_SM80_ASM(...) asm volatile(__VA_ARGS__)
#else
#define FLASHCNN_SM80_ASM(...) __trap()
#endif

namespace flashcnn::cuda::tensor_core {

// Two bf16 numbers, the first in the low half.
using Bf16x2 = std::uint32_t;
inline constexpr Bf16x2 kBf16x2Ones = 0x3f803f80;

__device__ __forceinline__ Bf16x2 pack([[maybe_unused]] float first,
                                       [[maybe_unused]] float second) {
  Bf16x2 pair = 0;
  FLASHCNN_SM80_ASM("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

// With ReLU, which propagates NaN.
__device__ __forceinline__ Bf16x2 pack_rectified([[maybe_unused]] float first,
                                                 [[maybe_unused]] float second) {
  Bf16x2 pair = 0;
  FLASHCNN_SM80_ASM("cvt.rn.relu.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

__device__ __forceinline__ float first_of(Bf16x2 pair) { return __uint_as_float(pair << 16); }
__device__ __forceinline__ float second_of(Bf16x2 pair) {
  return __uint_as_float(pair & 0xffff0000U);
}

// Unlike `fmaxf`, it propagates NaN.
__device__ __forceinline__ float max_or_nan([[maybe_unused]] float a, [[maybe_unused]] float b) {
  float maximum = 0;
  FLASHCNN_SM80_ASM("max.NaN.f32 %0, %1, %2;" : "=f"(maximum) : "f"(a), "f"(b));
  return maximum;
}

// A mask of the halves that are not zero. Zero has the same bits in fp16, whose comparison sm_80
// has.
__device__ __forceinline__ std::uint32_t mask_nonzero(Bf16x2 pair) {
  std::uint32_t mask;
  asm("set.neu.u32.f16x2 %0, %1, %2;" : "=r"(mask) : "r"(pair), "r"(0));
  return mask;
}

// A mask of the halves of `word` in which the sign bit of byte `byte` is set.
__device__ __forceinline__ std::uint32_t extend_byte_signs(std::uint32_t word, int byte) {
  std::uint32_t mask;
  if (byte == 0) {
    asm("prmt.b32 %0, %1, 0, 0xaa88;" : "=r"(mask) : "r"(word));
  } else {
    asm("prmt.b32 %0, %1, 0, 0xbb99;" : "=r"(mask) : "r"(word));
  }
  return mask;
}

// Any bitwise function of three words, in one instruction. Its truth table is that function of
// these.
inline constexpr int kInputA = 0xf0, kInputB = 0xcc, kInputC = 0xaa;

template <int kTable>
__device__ __forceinline__ std::uint32_t apply_truth_table(std::uint32_t a, std::uint32_t b,
                                                           std::uint32_t c) {
  std::uint32_t result;
  asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(result) : "r"(a), "r"(b), "r"(c), "n"(kTable & 0xff));
  return result;
}

// Below, an address in shared memory is its byte offset from the start of the dynamic part.
__device__ __forceinline__ std::uint32_t shared_address(int offset) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(shared_memory<char>())) + offset;
}

__device__ __forceinline__ float load_bf16(int offset) {
  return first_of(*shared_memory<std::uint16_t>(offset));
}

__device__ __forceinline__ void store_bf16(int offset, float value) {
  *shared_memory<std::uint16_t>(offset) = static_cast<std::uint16_t>(pack(value, 0));
}

// One 16x16 tile across a warp, as four 8x8 quadrants.
struct Fragment {
  Bf16x2 quadrants[4];
};

#define FLASHCNN_LDMATRIX(shape, results, address, ...)                                       \
  if constexpr (kTransposed) {                                                                \
    FLASHCNN_SM80_ASM("ldmatrix.sync.aligned.m8n8." shape ".trans.shared.b16 " results        \
                      ", " address                                                            \
                      ";" : __VA_ARGS__ : "r"(shared_address(row_offset)) : "memory");        \
  } else {                                                                                    \
    FLASHCNN_SM80_ASM("ldmatrix.sync.aligned.m8n8." shape ".shared.b16 " results ", " address \
                      ";" : __VA_ARGS__ : "r"(shared_address(row_offset)) : "memory");        \
  }

// Loads the first `kCount` quadrants. Lane l gives the address of row l % 8 of quadrant l / 8.
template <bool kTransposed, int kCount = 4>
__device__ __forceinline__ Fragment load_fragment([[maybe_unused]] int row_offset) {
  Fragment fragment{};
  [[maybe_unused]] Bf16x2* q = fragment.quadrants;
  if constexpr (kCount == 1) {
    FLASHCNN_LDMATRIX("x1", "{%0}", "[%1]", "=r"(q[0]))
  } else if constexpr (kCount == 2) {
    FLASHCNN_LDMATRIX("x2", "{%0, %1}", "[%2]", "=r"(q[0]), "=r"(q[1]))
  } else {
    static_assert(kCount == 4);
    FLASHCNN_LDMATRIX("x4", "{%0, %1, %2, %3}", "[%4]", "=r"(q[0]), "=r"(q[1]), "=r"(q[2]),
                      "=r"(q[3]))
  }
  return fragment;
}

#undef FLASHCNN_LDMATRIX

// Transposes one 8x8 quadrant across the warp.
__device__ __forceinline__ Bf16x2 transpose_matrix([[maybe_unused]] Bf16x2 quadrant) {
  Bf16x2 transposed = 0;
  FLASHCNN_SM80_ASM(
      "movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;" : "=r"(transposed) : "r"(quadrant));
  return transposed;
}

// sums (16x8) += a (16x16) b (16x8). Lane 4g + t holds columns 2t and 2t + 1 of row g in x and y,
// and of row g + 8 in z and w.
__device__ __forceinline__ void mma([[maybe_unused]] float4& sums,
                                    [[maybe_unused]] const Fragment& a, [[maybe_unused]] uint2 b) {
  FLASHCNN_SM80_ASM(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%10, %11, %12, %13};" : "=f"(sums.x),
      "=f"(sums.y), "=f"(sums.z), "=f"(sums.w) : "r"(a.quadrants[0]), "r"(a.quadrants[1]),
      "r"(a.quadrants[2]), "r"(a.quadrants[3]), "r"(b.x), "r"(b.y), "f"(sums.x), "f"(sums.y),
      "f"(sums.z), "f"(sums.w));
}

// The same with a (16x8) and b (8x8).
__device__ __forceinline__ void mma_k8([[maybe_unused]] float4& sums, [[maybe_unused]] uint2 a,
                                       [[maybe_unused]] Bf16x2 b) {
  FLASHCNN_SM80_ASM(
      "mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%7, %8, %9, %10};" : "=f"(sums.x),
      "=f"(sums.y), "=f"(sums.z), "=f"(sums.w) : "r"(a.x), "r"(a.y), "r"(b), "f"(sums.x),
      "f"(sums.y), "f"(sums.z), "f"(sums.w));
}

// Starts a copy from global memory. The 16-byte form reads from L2, past a stale L1.
template <class T>
__device__ __forceinline__ void copy_async([[maybe_unused]] int offset,
                                           [[maybe_unused]] const T* source) {
  if constexpr (sizeof(T) == 16) {
    FLASHCNN_SM80_ASM("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(offset)),
                      "l"(__cvta_generic_to_global(source)) : "memory");
  } else {
    FLASHCNN_SM80_ASM("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(offset)),
                      "l"(__cvta_generic_to_global(source)), "n"(sizeof(T)) : "memory");
  }
}

// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies() {
  FLASHCNN_SM80_ASM("cp.async.commit_group;" :: : "memory");
}

// Waits for all but the latest `kPending` groups of this thread. Others see them after a barrier.
template <int kPending = 0>
__device__ __forceinline__ void wait_for_copies() {
  FLASHCNN_SM80_ASM("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

}  // namespace flashcnn::cuda::tensor_core
