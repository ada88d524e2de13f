// GEMMs that skip zeros. They backpropagate a convolution's gradient from the windows that passed
// ReLU and are an argmax, and serve dense layers whose inputs are mostly zero. Mapping:  a block of
// one list's patch stays in registers while its nonzeros go by. The lanes run
//           along a row of the patch, where columns and channels are contiguous.
// Gain:     a quarter of the positions are an argmax, and ReLU and dropout zero most of those.
// Numerics: a gathered sum is in the order of its list, so it has the bits of the dense product.
#if defined(FLASHCNN_CPU_SIMD_SPARSE) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_SPARSE
#undef FLASHCNN_CPU_SIMD_SPARSE
#else
#define FLASHCNN_CPU_SIMD_SPARSE
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "host/cpu/range.hpp"
#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

template <int kWidth, class T>
HWY_INLINE T* get_vector(Matrix<T> block, int i) {
  return block.row(i / kWidth) + i % kWidth * kLanes;
}

template <int kRows, int kWidth>
struct GatherBlock {
  static void run(SparseRows nonzeros, Patch patch, const float* nonzero_patches,
                  float* list_patches) {
    for (int list = 0; list < nonzeros.lists; ++list) {
      std::ptrdiff_t nonzero = nonzeros.starts[list];
      const std::ptrdiff_t end = nonzeros.ends[list];
      if (nonzero == end) continue;
      Vector sums[kRows * kWidth];
      FLASHCNN_UNROLL for (Vector& sum : sums) sum = zero();
      do {
        const Vector value = splat(nonzeros.values[nonzero]);
        const Matrix<const float> from{nonzero_patches + nonzeros.origins[nonzero],
                                       patch.nonzero_pitch};
        FLASHCNN_UNROLL for (int i = 0; i < kRows * kWidth; ++i) {
          sums[i] = hn::MulAdd(value, load(get_vector<kWidth>(from, i)), sums[i]);
        }
      } while (++nonzero != end);
      const Matrix<float> to{list_patches + patch.lists[list], patch.list_pitch};
      FLASHCNN_UNROLL for (int i = 0; i < kRows * kWidth; ++i) {
        add_to(sums[i], get_vector<kWidth>(to, i));
      }
    }
  }
};

template <int kRows, int kWidth>
struct ScatterBlock {
  static void run(SparseRows nonzeros, Patch patch, float* nonzero_patches,
                  const float* list_patches) {
    for (int list = 0; list < nonzeros.lists; ++list) {
      std::ptrdiff_t nonzero = nonzeros.starts[list];
      const std::ptrdiff_t end = nonzeros.ends[list];
      if (nonzero == end) continue;
      const Matrix<const float> from{list_patches + patch.lists[list], patch.list_pitch};
      Vector weights[kRows * kWidth];
      FLASHCNN_UNROLL for (int i = 0; i < kRows * kWidth; ++i) {
        weights[i] = load(get_vector<kWidth>(from, i));
      }
      do {
        const Vector value = splat(nonzeros.values[nonzero]);
        const Matrix<float> to{nonzero_patches + nonzeros.origins[nonzero], patch.nonzero_pitch};
        FLASHCNN_UNROLL for (int i = 0; i < kRows * kWidth; ++i) {
          float* at = get_vector<kWidth>(to, i);
          store(hn::MulAdd(value, weights[i], load(at)), at);
        }
      } while (++nonzero != end);
    }
  }
};

constexpr int kBlockRows = 5;
constexpr int kBlockWidth = 12;

constexpr int block_rows(int width) { return std::min(kBlockRows, kAccumulators / width); }

// By width, then height, as `tile_table`.
template <template <int, int> class Block, int... kIndex>
constexpr auto block_table(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&Block<std::min(kIndex % kBlockRows + 1, block_rows(kIndex / kBlockRows + 1)),
                           kIndex / kBlockRows + 1>::run...};
}

// Cuts the patch into even blocks that fit the registers.
template <template <int, int> class Block, class NonzeroPatches, class ListPatches>
HWY_INLINE void for_each_block(const SparseRows& nonzeros, const Patch& patch,
                               NonzeroPatches* nonzero_patches, ListPatches* list_patches) {
  static constexpr auto kBlocks =
      block_table<Block>(std::make_integer_sequence<int, kBlockRows * kBlockWidth>());
  for_each_chunk({0, ceil_div(patch.run, kLanes)}, kBlockWidth, [&](Range across) {
    const int column = across.first * kLanes;
    for_each_chunk({0, patch.rows}, block_rows(across.size()), [&](Range down) {
      kBlocks[(across.size() - 1) * kBlockRows + down.size() - 1](
          nonzeros, patch, nonzero_patches + down.first * patch.nonzero_pitch + column,
          list_patches + down.first * patch.list_pitch + column);
    });
  });
}

inline void gather_patches(const SparseRows& nonzeros, const Patch& patch,
                           const float* nonzero_patches, float* list_patches) {
  for_each_block<GatherBlock>(nonzeros, patch, nonzero_patches, list_patches);
}

inline void scatter_patches(const SparseRows& nonzeros, const Patch& patch,
                            const float* list_patches, float* nonzero_patches) {
  for_each_block<ScatterBlock>(nonzeros, patch, nonzero_patches, list_patches);
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
