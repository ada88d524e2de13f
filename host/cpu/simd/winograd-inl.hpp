// Convolution by the Winograd algorithm, less the products, which `multiply` does.
// Gain:     a 2x2 tile of outputs takes 16 products per channel instead of 36 for a 3x3 window, and
//           36 instead of 100 for 5x5. The tile is also a pooling window, and is pooled in
//           registers. A 4x4 tile takes 36 instead of 144, or 64 instead of 400.
#if defined(FLASHCNN_CPU_SIMD_WINOGRAD) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_WINOGRAD
#undef FLASHCNN_CPU_SIMD_WINOGRAD
#else
#define FLASHCNN_CPU_SIMD_WINOGRAD
#endif

#include "host/cpu/simd/winograd_transforms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

// Transforms the square that `read(y, x)` gives along both axes, into `write(y, x, value)`.
template <int kFrom, int kTo, Line<kTo> (*kTransform)(const Line<kFrom>&), class Read, class Write>
HWY_INLINE void transform_square(Read read, Write write) {
  Line<kFrom> columns[kTo]{};
  FLASHCNN_UNROLL for (int y = 0; y < kFrom; ++y) {
    Line<kFrom> row{};
    FLASHCNN_UNROLL for (int x = 0; x < kFrom; ++x) row.at[x] = read(y, x);
    const Line<kTo> across = kTransform(row);
    FLASHCNN_UNROLL for (int x = 0; x < kTo; ++x) columns[x].at[y] = across.at[x];
  }
  FLASHCNN_UNROLL for (int x = 0; x < kTo; ++x) {
    const Line<kTo> down = kTransform(columns[x]);
    FLASHCNN_UNROLL for (int y = 0; y < kTo; ++y) write(y, x, down.at[y]);
  }
}

// A square of vectors in memory.
template <class T>
struct Square {
  T* corner;
  std::ptrdiff_t down, across;

  [[nodiscard]] T* at(int y, int x) const { return corner + y * down + x * across; }
  HWY_INLINE Vector operator()(int y, int x) const { return load(at(y, x)); }
  HWY_INLINE void operator()(int y, int x, Vector value) const { store(value, at(y, x)); }
};

struct AddTo {
  Square<float> square;

  HWY_INLINE void operator()(int y, int x, Vector value) const { add_to(value, square.at(y, x)); }
};

template <int kTaps, int kTileSize>
struct Winograd {
  static constexpr int kPoints = Tiling{kTaps, kTileSize}.points();
  using Along = Transforms<kPoints>;

  HWY_FLATTEN static void filters(Matrix<const float> taps, int columns, Planes planes) {
    for (int column = 0; column < columns; column += kLanes) {
      transform_square<kTaps, kPoints, Along::template taps<kTaps>>(square_of_taps(taps, column),
                                                                    square_in(planes, 0, column));
    }
  }

  HWY_FLATTEN static void filters_backward(Planes planes, int columns, Matrix<float> gradient) {
    for (int column = 0; column < columns; column += kLanes) {
      transform_square<kPoints, kTaps, Along::template taps_backward<kTaps>>(
          square_in(planes, 0, column), AddTo{square_of_taps(gradient, column)});
    }
  }

  HWY_FLATTEN static void input(Matrix<const float> image, int pitch, Tiles tiles, Planes planes) {
    for_each_tile(tiles, pitch, [&](int row, int tile, int column) HWY_ATTR {
      transform_square<kPoints, kPoints, Along::inputs>(
          square_of_pixels(image, pitch, tiles.origins[tile] + column),
          square_in(planes, row, column));
    });
  }

  HWY_FLATTEN static void input_backward(Planes planes, Tiles tiles, int pitch,
                                         Matrix<float> gradient) {
    for_each_tile(tiles, pitch, [&](int row, int tile, int column) HWY_ATTR {
      transform_square<kPoints, kPoints, Along::inputs_backward>(
          square_in(planes, row, column),
          AddTo{square_of_pixels(gradient, pitch, tiles.origins[tile] + column)});
    });
  }

  HWY_FLATTEN static void output(Planes planes, Tiles tiles, const float* biases, Epilogue epilogue,
                                 ConvOutput<float> to) {
    const bool relu = epilogue.rectifies();
    const Matrix<float> saved{to.saved, to.pixels.pitch};
    for_each_tile(tiles, to.pixels.pitch, [&](int row, int tile, int column) HWY_ATTR {
      const Vector bias = load(biases + column);
      Vector sums[4];
      transform_square<kPoints, 2, Along::template outputs<2>>(
          square_in(planes, row, column),
          [&](int y, int x, Vector sum) HWY_ATTR { sums[2 * y + x] = sum + bias; });
      if (epilogue.pooling == Pooling::max) {
        return store_pooled(sums[0], sums[1], sums[2], sums[3], relu, to.pixels.row(tile) + column,
                            saved.row(row) + column);
      }
      FLASHCNN_UNROLL for (int i = 0; i < 4; ++i) {
        if (epilogue.pooling == Pooling::average) {
          store(sums[i], saved.row(4 * row + i) + column);
        } else if (const int pixel = tiles.windows[4 * tile + i]; pixel >= 0) {
          store(relu ? rectify(sums[i]) : sums[i], to.pixels.row(pixel) + column);
        }
      }
    });
  }

  HWY_FLATTEN static void output_backward(Matrix<const float> windows, Tiles tiles, Planes planes) {
    for_each_tile(tiles, windows.pitch, [&](int row, int tile, int column) HWY_ATTR {
      transform_square<kTileSize, kPoints, Along::template outputs_backward<kTileSize>>(
          [&](int y, int x) HWY_ATTR {
            const int window = tiles.windows[(tile * kTileSize + y) * kTileSize + x];
            return window >= 0 ? load(windows.row(window) + column) : zero();
          },
          square_in(planes, row, column));
    });
  }

  static constexpr WinogradKernels kernels() {
    WinogradKernels all{filters, input, nullptr, filters_backward, input_backward, output_backward};
    if constexpr (kTileSize == 2) all.output = output;
    return all;
  }

 private:
  HWY_INLINE static Square<float> square_in(const Planes& planes, int row, int column) {
    return {planes.first.row(row) + column, kPoints * planes.stride, planes.stride};
  }

  template <class T>
  HWY_INLINE static Square<T> square_of_taps(Matrix<T> taps, int column) {
    return {taps.data + column, kTaps * taps.pitch, taps.pitch};
  }

  template <class T>
  HWY_INLINE static Square<T> square_of_pixels(Matrix<T> image, int pitch, int corner) {
    return {image.data + corner, image.pitch, pitch};
  }

  // Calls `visit(its row in the planes, tile, column)` for each vector of each tile.
  template <class Visit>
  HWY_INLINE static void for_each_tile(Tiles tiles, std::ptrdiff_t columns, Visit visit) {
    for (int row = 0; row < tiles.count(); ++row) {
      for (int column = 0; column < columns; column += kLanes)
        visit(row, tiles.numbers[row], column);
    }
  }
};

template <int kIndex>
constexpr WinogradKernels kWinograd =
    Winograd<kTilings[kIndex].taps, kTilings[kIndex].tile_size>::kernels();

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
