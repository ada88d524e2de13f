// Copying and transposing matrices.
#if defined(FLASHCNN_CPU_SIMD_MOVE) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_MOVE
#undef FLASHCNN_CPU_SIMD_MOVE
#else
#define FLASHCNN_CPU_SIMD_MOVE
#endif

#include <algorithm>

#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

// A vector has `kLanes / kBlockLanes` blocks, and shuffles are cheap only within one.
constexpr int kBlockLanes = std::min(kLanes, 4);

// Block `i` comes from `row(first + i * kBlockLanes)`.
template <class Tag, class Row>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, Row row, int first) {
  if constexpr (hn::MaxLanes(Tag()) == kBlockLanes) {
    return hn::LoadU(tag, row(first));
  } else {
    const hn::Half<Tag> half;
    constexpr int kHalfLanes = hn::MaxLanes(hn::Half<Tag>());
    return Combine(tag, load_blocks(half, row, first + kHalfLanes), load_blocks(half, row, first));
  }
}

// The first columns of the `kLanes` rows that start at `row(0)`, `row(1)` and so on.
template <class Row>
HWY_INLINE void load_columns(Row row, Vector (&columns)[kBlockLanes]) {
#if HWY_TARGET == HWY_SCALAR
  columns[0] = load(row(0));
#else
  const Floats all;
  Vector rows[4];
  FLASHCNN_UNROLL for (int i = 0; i < 4; ++i) rows[i] = load_blocks(all, row, i);
  const Vector even_left = hn::InterleaveLower(all, rows[0], rows[2]);
  const Vector odd_left = hn::InterleaveLower(all, rows[1], rows[3]);
  const Vector even_right = hn::InterleaveUpper(all, rows[0], rows[2]);
  const Vector odd_right = hn::InterleaveUpper(all, rows[1], rows[3]);
  columns[0] = hn::InterleaveLower(all, even_left, odd_left);
  columns[1] = hn::InterleaveUpper(all, even_left, odd_left);
  columns[2] = hn::InterleaveLower(all, even_right, odd_right);
  columns[3] = hn::InterleaveUpper(all, even_right, odd_right);
#endif
}

// Covers [0, count) with chunks of `length`, of which the last may overlap the one before.
template <class Visit>
HWY_INLINE void for_each_overlapping(int count, int length, Visit visit) {
  for (int first = 0; first < count; first += length) visit(std::min(first, count - length));
}

// For a matrix of at least `kLanes` rows and `kBlockLanes` columns.
HWY_INLINE void transpose_by_vectors(Matrix<const float> from, Extent extent, Matrix<float> to) {
  for_each_overlapping(extent.columns, kBlockLanes, [&](int x) HWY_ATTR {
    for_each_overlapping(extent.rows, kLanes, [&](int y) HWY_ATTR {
      const Matrix<const float> block = from.from(y, x);
      Vector columns[kBlockLanes];
      load_columns([&](int i) { return block.row(i); }, columns);
      FLASHCNN_UNROLL for (int i = 0; i < kBlockLanes; ++i) store(columns[i], to.row(x + i) + y);
    });
  });
}

HWY_FLATTEN inline void transpose(Matrix<const float> from, Extent extent, Matrix<float> to) {
  constexpr int kBand = 64;  // Rows whose cache lines stay in L1 until all their columns are used.
  if (extent.rows >= kLanes && extent.columns >= kBlockLanes) {
    const int band = std::min(extent.rows, kBand);
    for (int first = 0; first < extent.rows; first += band) {
      const int start = std::min(first, extent.rows - kLanes);
      transpose_by_vectors(from.from(start), {std::min(band, extent.rows - start), extent.columns},
                           to.from(0, start));
    }
  } else if (extent.rows > extent.columns) {
    for (int x = 0; x < extent.columns; ++x) {
      HWY_UNROLL(4)
      for (int y = 0; y < extent.rows; ++y) to.row(x)[y] = from.row(y)[x];
    }
  } else {
    for (int y = 0; y < extent.rows; ++y) {
      HWY_UNROLL(4)
      for (int x = 0; x < extent.columns; ++x) to.row(x)[y] = from.row(y)[x];
    }
  }
}

HWY_FLATTEN inline void copy(Matrix<const float> from, Extent extent, Matrix<float> to) {
  for (int y = 0; y < extent.rows; ++y) {
    if (extent.columns < kLanes) {
      std::copy_n(from.row(y), extent.columns, to.row(y));
      continue;
    }
    for_each_overlapping(extent.columns, kLanes,
                         [&](int x) HWY_ATTR { store(load(from.row(y) + x), to.row(y) + x); });
  }
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
