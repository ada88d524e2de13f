// The GEMM behind every dense layer and convolution.
// Mapping:  a tile of rows by vectors stays in registers. Each step of the depth loads a row of
//           `b` and broadcasts one element of `a` per row. Tiles go down a panel of columns, so the
//           panel stays in the L1 cache. Bias, ReLU and pooling are applied before the store.
// Numerics: each element is summed in order of depth, whatever its tile.
#if defined(FLASHCNN_CPU_SIMD_MULTIPLY) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_MULTIPLY
#undef FLASHCNN_CPU_SIMD_MULTIPLY
#else
#define FLASHCNN_CPU_SIMD_MULTIPLY
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "host/cpu/range.hpp"
#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

constexpr int kMaxTileHeight = 8;  // Each row of a tile takes a general register for its address.
constexpr int kMaxTileWidth = kAccumulators / (kRegisters == 32 ? 6 : 4);
constexpr int kMaxRowWidth = 8;  // A single row needs this many accumulators to hide latency.

constexpr int max_height(int width) {
  return width > kMaxTileWidth ? 1 : std::min(kMaxTileHeight, kAccumulators / width);
}

// Panels are four vectors wide with 32 registers, and two or three with 16.
HWY_INLINE int panel_count(int vectors) {
  return kRegisters == 32 ? ceil_div(vectors, kMaxTileWidth) : std::max(vectors / 2, 1);
}

template <int kRows, int kWidth>
HWY_INLINE void sum_tile(const Product& product, int row, int column, const float* start,
                         Vector (&sums)[kRows][kWidth]) {
  const float* a[kRows];
  FLASHCNN_UNROLL for (int i = 0; i < kRows; ++i) a[i] = product.a + product.a_rows[row + i];
  FLASHCNN_UNROLL for (int j = 0; j < kWidth; ++j) {
    const Vector first = start != nullptr ? load(start + column + j * kLanes) : zero();
    FLASHCNN_UNROLL for (int i = 0; i < kRows; ++i) sums[i][j] = first;
  }
  const float* b = product.b.data + column;
  const int* tap = product.a_depth;
  const int* const end = tap + product.depth;
  do {
    Vector across[kWidth];
    FLASHCNN_UNROLL for (int j = 0; j < kWidth; ++j) across[j] = load(b + j * kLanes);
    FLASHCNN_UNROLL for (int i = 0; i < kRows; ++i) {
      const Vector down = splat(a[i][*tap]);
      FLASHCNN_UNROLL for (int j = 0; j < kWidth; ++j) {
        sums[i][j] = hn::MulAdd(down, across[j], sums[i][j]);
      }
    }
    b += product.b.pitch;
  } while (++tap != end);
}

template <int kRows, int kWidth>
HWY_INLINE void add_bias(const float* bias, Vector (&sums)[kRows][kWidth]) {
  FLASHCNN_UNROLL for (auto& across : sums) {
    FLASHCNN_UNROLL for (int j = 0; j < kWidth; ++j) across[j] =
        across[j] + load(bias + j * kLanes);
  }
}

template <int kRows, int kWidth>
HWY_FLATTEN void multiply_tiles(const Product& shared, Range rows, int column) {
  const Product product = shared;  // Vector stores may alias anything but a local.
  for (int row = rows.first; row < rows.end; row += kRows) {
    Vector sums[kRows][kWidth];
    sum_tile(product, row, column, nullptr, sums);
    // Last, so that the bits are those of `gather_patches` adding to a row of biases.
    if (product.bias != nullptr) add_bias(product.bias + column, sums);
    const auto store_tile = [&](auto finish) HWY_ATTR {
      FLASHCNN_UNROLL for (int i = 0; i < kRows; ++i) {
        float* c = product.c + product.c_rows[row + i] + column;
        FLASHCNN_UNROLL for (int j = 0; j < kWidth; ++j) {
          store(finish(sums[i][j], c + j * kLanes), c + j * kLanes);
        }
      }
    };
    if (product.accumulate) {
      store_tile([&](Vector sum, const float* c)
                     HWY_ATTR { return product.relu ? rectify(sum + load(c)) : sum + load(c); });
    } else if (product.relu) {
      store_tile([](Vector sum, const float*) HWY_ATTR { return rectify(sum); });
    } else {
      store_tile([](Vector sum, const float*) HWY_ATTR { return sum; });
    }
  }
}

template <int kRows, int kWidth>
void pool_tiles(const Product& shared, Range rows, int column, Matrix<float> max_indices) {
  const Product product = shared;
  for (int row = rows.first; row < rows.end; row += kRows) {
    Vector sums[kRows][kWidth];
    sum_tile(product, row, column, product.bias, sums);
    FLASHCNN_UNROLL for (int i = 0; i < kRows; i += 4) {
      const std::ptrdiff_t pixel = product.c_rows[(row + i) / 4] + column;
      FLASHCNN_UNROLL for (int j = 0; j < kWidth; ++j) {
        store_pooled(sums[i][j], sums[i + 1][j], sums[i + 2][j], sums[i + 3][j], product.relu,
                     product.c + pixel + j * kLanes,
                     max_indices.row((row + i) / 4) + column + j * kLanes);
      }
    }
  }
}

// By width, then height. Heights that do not fit the registers repeat the tallest that does.
template <int... kIndex>
constexpr auto tile_table(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{&multiply_tiles<std::min(kIndex % kMaxTileHeight + 1,
                                             max_height(kIndex / kMaxTileHeight + 1)),
                                    kIndex / kMaxTileHeight + 1>...};
}

// Cuts the rows into tiles that differ in height by one at most, so that none is too short to keep
// the multipliers busy.
inline void multiply_panel(Product product, int column, int width) {
  static constexpr auto kTiles =
      tile_table(std::make_integer_sequence<int, kMaxTileHeight * kMaxRowWidth>());
  const int tiles = ceil_div(product.rows, max_height(width));
  const int height = product.rows / tiles;
  const int taller_rows = product.rows % tiles * (height + 1);
  const int index = (width - 1) * kMaxTileHeight + height - 1;
  for (int i = 0; i < product.series.count; ++i) {
    if (taller_rows > 0) kTiles[index + 1](product, {0, taller_rows}, column);
    kTiles[index](product, {taller_rows, product.rows}, column);
    product.a += product.series.a;
    product.b.data += product.series.b;
    product.c += product.series.c;
  }
}

HWY_FLATTEN inline void multiply(const Product& product) {
  const int vectors = ceil_div(product.columns, kLanes);
  const int panels = product.rows == 1 ? ceil_div(vectors, kMaxRowWidth) : panel_count(vectors);
  Product slab = product;
  for_each_chunk({0, product.depth}, kSlabDepth, [&](Range depth) {
    slab.depth = depth.size();
    slab.a_depth = product.a_depth + depth.first;
    slab.b = product.b.from(depth.first);
    slab.relu = product.relu && depth.end == product.depth;
    for_each_even_chunk({0, vectors}, panels, [&](Range columns) {
      multiply_panel(slab, columns.first * kLanes, columns.size());
    });
    slab.bias = nullptr;
    slab.accumulate = true;
  });
}

template <int kWidth = kMaxTileWidth>
void pool_panel(const Product& product, int column, int width, Matrix<float> max_indices) {
  if constexpr (kWidth > 1) {
    if (width < kWidth) return pool_panel<kWidth - 1>(product, column, width, max_indices);
  }
  constexpr int kRows = max_height(kWidth) / 4 * 4;
  const int whole = product.rows / kRows * kRows;
  pool_tiles<kRows, kWidth>(product, {0, whole}, column, max_indices);
  if constexpr (kRows > 4)
    pool_tiles<4, kWidth>(product, {whole, product.rows}, column, max_indices);
}

inline void multiply_and_pool(const Product& product, Matrix<float> max_indices) {
  const int vectors = ceil_div(product.columns, kLanes);
  for_each_even_chunk({0, vectors}, panel_count(vectors), [&](Range columns) {
    pool_panel(product, columns.first * kLanes, columns.size(), max_indices);
  });
}

inline void add_rows(Matrix<const float> rows, Extent extent, float* sum) {
  for (int column = 0; column < extent.columns; column += kLanes) {
    add_to(sum_of_rows(rows.data + column, {rows.pitch}, extent.rows), sum + column);
  }
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
