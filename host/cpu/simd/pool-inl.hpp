// Max and average pooling with any window, a few vectors of channels at a time.
#if defined(FLASHCNN_CPU_SIMD_POOL) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_POOL
#undef FLASHCNN_CPU_SIMD_POOL
#else
#define FLASHCNN_CPU_SIMD_POOL
#endif

#include <algorithm>
#include <limits>

#include "common/pooling.hpp"
#include "host/cpu/range.hpp"
#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

// Vectors that go through a window together, so that their comparisons overlap.
constexpr int kPoolWidth = 4;

template <int kWidth>
struct PoolForward {
  HWY_INLINE static void run(const PoolWindow& window, Matrix<const float> pixels, int columns,
                             float* output, float* max_indices) {
    if (max_indices == nullptr) {
      Vector sums[kWidth];
      FLASHCNN_UNROLL for (Vector& sum : sums) sum = zero();
      window.for_each_input([&](int y, int x) HWY_ATTR {
        const float* pixel = pixels.row(y * columns + x);
        FLASHCNN_UNROLL for (int i = 0; i < kWidth; ++i) sums[i] =
            sums[i] + load(pixel + i * kLanes);
      });
      FLASHCNN_UNROLL for (int i = 0; i < kWidth; ++i) {
        store(sums[i] / splat(window.divisor()), output + i * kLanes);
      }
      return;
    }
    MaxIndices best[kWidth]{};
    FLASHCNN_UNROLL for (MaxIndices& each : best) {
      each = {splat(-std::numeric_limits<float>::infinity()),
              splat(static_cast<float>(window.first_position()))};
    }
    window.for_each_input([&](int y, int x) HWY_ATTR {
      const float* pixel = pixels.row(y * columns + x);
      FLASHCNN_UNROLL for (int i = 0; i < kWidth; ++i) {
        best[i].update_max(load(pixel + i * kLanes), static_cast<float>(window.position(y, x)));
      }
    });
    FLASHCNN_UNROLL for (int i = 0; i < kWidth; ++i) {
      store(best[i].value, output + i * kLanes);
      store(best[i].position, max_indices + i * kLanes);
    }
  }
};

template <int kWidth>
struct PoolBackward {
  HWY_INLINE static void run(const PoolWindow& window, Matrix<float> pixels, int columns,
                             const float* output_gradient, const float* max_indices) {
    Vector gradients[kWidth];
    FLASHCNN_UNROLL for (int i = 0; i < kWidth; ++i) {
      gradients[i] = load(output_gradient + i * kLanes);
      if (max_indices == nullptr) gradients[i] = gradients[i] / splat(window.divisor());
    }
    window.for_each_input([&](int y, int x) HWY_ATTR {
      float* pixel = pixels.row(y * columns + x);
      const Vector position = splat(static_cast<float>(window.position(y, x)));
      FLASHCNN_UNROLL for (int i = 0; i < kWidth; ++i) {
        add_to(max_indices == nullptr
                   ? gradients[i]
                   : hn::IfThenElseZero(load(max_indices + i * kLanes) == position, gradients[i]),
               pixel + i * kLanes);
      }
    });
  }
};

// Takes `width` vectors of channels through every window.
template <template <int> class Pass, int kWidth = kPoolWidth, class Input, class Output>
HWY_FLATTEN void pool_channels(Pool2dShape shape, int width, Matrix<Input> input, Output* output,
                               Output* max_indices) {
  if constexpr (kWidth > 1) {
    if (width < kWidth)
      return pool_channels<Pass, kWidth - 1>(shape, width, input, output, max_indices);
  }
  const Extent extent = shape.output();
  std::ptrdiff_t at = 0;
  for (int row = 0; row < extent.rows; ++row) {
    for (int column = 0; column < extent.columns; ++column, at += input.pitch) {
      const PoolWindow window(shape, row, column);
      if (max_indices == nullptr) {
        Pass<kWidth>::run(window, input, shape.input.columns, output + at, nullptr);
      } else {
        Pass<kWidth>::run(window, input, shape.input.columns, output + at, max_indices + at);
      }
    }
  }
}

template <template <int> class Pass, class Input, class Output>
void pool_all(const Pool2dShape& shape, int pitch, Input* input, Output* output,
              Output* max_indices) {
  for_each_chunk({0, pitch / kLanes}, kPoolWidth, [&](Range vectors) {
    const int channel = vectors.first * kLanes;
    pool_channels<Pass>(shape, vectors.size(), Matrix<Input>{input + channel, pitch},
                        output + channel, max_indices != nullptr ? max_indices + channel : nullptr);
  });
}

inline void pool(const Pool2dShape& shape, int pitch, const float* input, float* output,
                 float* max_indices) {
  pool_all<PoolForward>(shape, pitch, input, output, max_indices);
}

inline void pool_gradient(const Pool2dShape& shape, int pitch, const float* output_gradient,
                          const float* max_indices, float* input_gradient) {
  std::fill_n(input_gradient, std::ptrdiff_t{pitch} * shape.input.area(), 0.0F);
  pool_all<PoolBackward>(shape, pitch, input_gradient, output_gradient, max_indices);
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
