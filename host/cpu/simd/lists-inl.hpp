// Lists the work that cannot be skipped: nonzero elements and foreground pixels.
#if defined(FLASHCNN_CPU_SIMD_LISTS) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_LISTS
#undef FLASHCNN_CPU_SIMD_LISTS
#else
#define FLASHCNN_CPU_SIMD_LISTS
#endif

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "host/cpu/simd/move-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

using Ints = hn::RebindToSigned<Floats>;
using IntVector = hn::Vec<Ints>;

// The permutation that brings the selected lanes to the front.
HWY_INLINE IntVector front_lanes(hn::Mask<Floats> is_selected) {
  const Ints ints;
#if HWY_TARGET == HWY_AVX3
  return hn::Compress(hn::Iota(ints, 0), hn::RebindMask(ints, is_selected));
#else
  // Under GCC, Highway 1.0's `Compress` copies such a table to the stack at every call.
  static constexpr auto kOrders = [] {
    std::array<std::array<std::uint8_t, kLanes>, 1 << kLanes> orders{};
    for (int bits = 0; bits < 1 << kLanes; ++bits) {
      for (int lane = 0, selected = 0; lane < kLanes; ++lane) {
        if ((bits >> lane & 1) != 0) orders[bits][selected++] = lane;
      }
    }
    return orders;
  }();
  std::uint8_t bits[8];
  hn::StoreMaskBits(Floats(), is_selected, bits);
  return hn::PromoteTo(ints,
                       hn::LoadU(hn::Rebind<std::uint8_t, Floats>(), kOrders[bits[0]].data()));
#endif
}

// Appends the selected lanes to the list that ends at `end`, and returns its new end.
HWY_INLINE std::ptrdiff_t append(const SparseRows& nonzeros, std::ptrdiff_t end,
                                 hn::Mask<Floats> is_selected, Vector values, IntVector origins) {
  const IntVector order = front_lanes(is_selected);
  store(hn::TableLookupLanes(values, hn::IndicesFromVec(Floats(), order)), nonzeros.values + end);
  hn::StoreU(hn::TableLookupLanes(origins, hn::IndicesFromVec(Ints(), order)), Ints(),
             nonzeros.origins + end);
  return end + static_cast<std::ptrdiff_t>(hn::CountTrue(Floats(), is_selected));
}

inline void list_rows(Matrix<const float> values, Extent extent, const int* origins,
                      const SparseRows& shared) {
  const SparseRows nonzeros = shared;
  std::ptrdiff_t end = 0;
  for (int y = 0; y < extent.rows; ++y) {
    const float* row = values.row(y);
    nonzeros.starts[y] = static_cast<int>(end);
    int x = 0;
    for (; x + kLanes <= extent.columns; x += kLanes) {
      const Vector chunk = load(row + x);
      end = append(nonzeros, end, hn::Not(chunk == zero()), chunk, hn::LoadU(Ints(), origins + x));
    }
    for (; x < extent.columns; ++x) {
      nonzeros.values[end] = row[x];
      nonzeros.origins[end] = origins[x];
      end += row[x] != 0 ? 1 : 0;
    }
    nonzeros.ends[y] = static_cast<int>(end);
  }
}

HWY_INLINE IntVector step_to_argmax(Vector max_index, Extent steps) {
  const IntVector position = hn::ConvertTo(Ints(), max_index);
  const auto step = [&](int bit, int length) HWY_ATTR {
    return hn::IfThenElseZero(hn::TestBit(position, hn::Set(Ints(), bit)), hn::Set(Ints(), length));
  };
  return step(2, steps.rows) + step(1, steps.columns);
}

// Lists `kBlockLanes` columns, from `x` on.
template <bool kPooled>
HWY_INLINE void list_block_of_columns(const WindowGradients& gradients, int x, const int* origins,
                                      Extent steps, const SparseRows& nonzeros) {
  std::ptrdiff_t ends[kBlockLanes];
  FLASHCNN_UNROLL for (int i = 0; i < kBlockLanes; ++i) ends[i] = nonzeros.starts[x + i];
  const std::ptrdiff_t pitch = gradients.rows.pitch;
  const auto list_rows_from = [&](int y, int count) HWY_ATTR {
    const auto turn = [&](const float* matrix, Vector(&columns)[kBlockLanes]) HWY_ATTR {
      const float* first = matrix + y * pitch + x;
      load_columns([&](int i) { return first + std::min(i, count - 1) * pitch; }, columns);
    };
    Vector values[kBlockLanes];
    Vector max_indices[kBlockLanes];
    turn(gradients.rows.data, values);
    if constexpr (kPooled) turn(gradients.max_indices, max_indices);
    FLASHCNN_UNROLL for (int i = 0; i < kBlockLanes; ++i) {
      IntVector at = hn::LoadU(Ints(), origins + y);
      if constexpr (kPooled) at = at + step_to_argmax(max_indices[i], steps);
      const auto is_selected = hn::AndNot(values[i] == zero(), hn::FirstN(Floats(), count));
      ends[i] = append(nonzeros, ends[i], is_selected, values[i], at);
    }
  };
  int y = 0;
  for (; y + kLanes <= gradients.count; y += kLanes) list_rows_from(y, kLanes);
  if (y < gradients.count) list_rows_from(y, gradients.count - y);
  FLASHCNN_UNROLL for (int i = 0; i < kBlockLanes; ++i) nonzeros.ends[x + i] =
      static_cast<int>(ends[i]);
}

HWY_FLATTEN inline void list_columns(const WindowGradients& shared_gradients, const int* origins,
                                     Extent steps, const SparseRows& shared_nonzeros) {
  const WindowGradients gradients = shared_gradients;
  const SparseRows nonzeros = shared_nonzeros;
  for (int x = 0; x < nonzeros.lists; x += kBlockLanes) {
    if (gradients.max_indices != nullptr) {
      list_block_of_columns<true>(gradients, x, origins, steps, nonzeros);
    } else {
      list_block_of_columns<false>(gradients, x, origins, steps, nonzeros);
    }
  }
}

inline void mark_foreground(Matrix<const float> plane, Extent extent, float background,
                            const std::uint32_t* column_bits, std::uint32_t* foreground_mask) {
  const hn::RebindToUnsigned<Floats> words;
  for (int y = 0; y < extent.rows; ++y) {
    auto bits = hn::Zero(words);
    for (int x = 0; x < extent.columns; x += kLanes) {
      const auto plain = hn::RebindMask(words, load(plane.row(y) + x) == splat(background));
      bits = hn::Or(bits, hn::IfThenZeroElse(plain, hn::LoadU(words, column_bits + x)));
    }
    HWY_ALIGN std::uint32_t lanes[kLanes];
    hn::Store(bits, words, lanes);
    foreground_mask[y] = std::reduce(lanes, lanes + kLanes, foreground_mask[y], std::bit_or<>());
  }
}

inline int partition_pixels(const std::uint32_t* rows, const std::uint32_t* columns, Extent extent,
                            int* intersecting, int* others) {
  const hn::RebindToUnsigned<Floats> words;
  const int* const first = intersecting;
  for (int y = 0; y < extent.rows; ++y) {
    const auto row = hn::Set(words, rows[y]);
    for (int x = 0; x < extent.columns; x += kLanes) {
      const auto inside = hn::FirstN(Floats(), extent.columns - x);
      const auto apart =
          hn::RebindMask(Floats(), hn::And(row, hn::LoadU(words, columns + x)) == hn::Zero(words));
      const IntVector start = hn::Set(Ints(), y * extent.columns + x);
      const auto add = [&](hn::Mask<Floats> is_selected, int*& list) HWY_ATTR {
        hn::StoreU(start + front_lanes(is_selected), Ints(), list);
        list += hn::CountTrue(Floats(), is_selected);
      };
      add(hn::AndNot(apart, inside), intersecting);
      add(hn::And(apart, inside), others);
    }
  }
  return static_cast<int>(intersecting - first);
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
