// A convolution's epilogue, forward and backward: the activation, 2x2 pooling, and the copying of
// background pixels.
#if defined(FLASHCNN_CPU_SIMD_EPILOGUE) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_EPILOGUE
#undef FLASHCNN_CPU_SIMD_EPILOGUE
#else
#define FLASHCNN_CPU_SIMD_EPILOGUE
#endif

#include "host/cpu/simd/elementwise-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

template <Activation kFunction>
void activate_pixels(std::span<const int> pixel_indices, Matrix<float> pixels) {
  for (const int pixel : pixel_indices) {
    float* row = pixels.row(pixel);
    for (int x = 0; x < pixels.pitch; x += kLanes)
      store(activated<kFunction>(load(row + x)), row + x);
  }
}

template <Activation kFunction>
void activate_and_average(std::span<const int> pixel_indices, ConvOutput<float> output) {
  Matrix<float> windows{output.saved, output.pixels.pitch};
  for (const int pixel : pixel_indices) {
    for (int x = 0; x < windows.pitch; x += kLanes) {
      Vector four[4];
      FLASHCNN_UNROLL for (int i = 0; i < 4; ++i) {
        four[i] = activated<kFunction>(load(windows.row(i) + x));
      }
      FLASHCNN_UNROLL for (int i = 0; i < 4; ++i) store(four[i], windows.row(i) + x);
      store((four[0] + four[1] + four[2] + four[3]) * splat(0.25F), output.pixels.row(pixel) + x);
    }
    windows = windows.from(4);
  }
}

inline void finish_epilogue(Epilogue epilogue, const PixelPartition& partition,
                            ConvOutput<float> output) {
  with_constant(epilogue.activation, [&](auto function) {
    if (epilogue.pooling == Pooling::average) {
      activate_and_average<function()>(partition.foreground_pixels, output);
    } else if constexpr (function() == Activation::sigmoid || function() == Activation::tanh) {
      activate_pixels<function()>(partition.foreground_pixels, output.pixels);
    }
  });
  const std::span<const int> background_pixels = partition.background_pixels;
  for (int x = 0; x < output.pixels.pitch; x += kLanes) {
    const Vector repeated = load(output.pixels.row(partition.foreground_pixels.back()) + x);
    for (const int pixel : background_pixels) store(repeated, output.pixels.row(pixel) + x);
  }
}

// The compiler vectorises this as well as explicit Highway code would be.
template <Activation kFunction>
HWY_INLINE Vector differentiated(Vector output, Vector gradient) {
  HWY_ALIGN float outputs[kLanes];
  HWY_ALIGN float gradients[kLanes];
  store(output, outputs);
  store(gradient, gradients);
#pragma omp simd
  for (int i = 0; i < kLanes; ++i) {
    gradients[i] = activation_gradient(kFunction, outputs[i], gradients[i]);
  }
  return load(gradients);
}

// Calls `visit(index, pixel, column, its gradient)` for each vector of each foreground pixel.
template <class Visit>
HWY_INLINE void for_each_gradient(PixelPartition partition, Matrix<const float> gradient,
                                  Visit visit) {
  const int last = partition.count() - 1;
  for (int index = 0; index < last; ++index) {
    const int pixel = partition.foreground_pixels[index];
    for (int x = 0; x < gradient.pitch; x += kLanes) {
      visit(index, pixel, x, load(gradient.row(pixel) + x));
    }
  }
  const Offsets background_pixels{gradient.pitch, partition.background_pixels.data()};
  for (int x = 0; x < gradient.pitch; x += kLanes) {
    const int pixel = partition.foreground_pixels[last];
    visit(last, pixel, x,
          load(gradient.row(pixel) + x) +
              sum_of_rows(gradient.data + x, background_pixels,
                          static_cast<int>(partition.background_pixels.size())));
  }
}

template <Activation kFunction>
HWY_FLATTEN void differentiate_pixels(Pooling pooling, PixelPartition partition,
                                      ConvOutput<const float> output, Matrix<const float> gradient,
                                      Matrix<float> rows) {
  const Matrix<const float> saved{output.saved, rows.pitch};
  if (pooling == Pooling::average) {
    for_each_gradient(partition, gradient, [&](int index, int, int x, Vector value) HWY_ATTR {
      FLASHCNN_UNROLL for (int i = 0; i < 4; ++i) {
        store(differentiated<kFunction>(load(saved.row(4 * index + i) + x), value * splat(0.25F)),
              rows.row(4 * index + i) + x);
      }
    });
  } else if (pooling == Pooling::max && kFunction == Activation::relu) {
    for_each_gradient(partition, gradient, [&](int index, int, int x, Vector value) HWY_ATTR {
      store(hn::IfThenZeroElse(load(saved.row(index) + x) == splat(kNoWinner), value),
            rows.row(index) + x);
    });
  } else {
    for_each_gradient(partition, gradient, [&](int index, int pixel, int x, Vector value) HWY_ATTR {
      if constexpr (kFunction != Activation::none) {
        value = differentiated<kFunction>(load(output.pixels.row(pixel) + x), value);
      }
      store(value, rows.row(index) + x);
    });
  }
}

inline void backpropagate_epilogue(Epilogue epilogue, const PixelPartition& partition,
                                   ConvOutput<const float> output, const float* gradient,
                                   float* rows) {
  const std::ptrdiff_t pitch = output.pixels.pitch;
  with_constant(epilogue.activation, [&](auto function) {
    differentiate_pixels<function()>(epilogue.pooling, partition, output, {gradient, pitch},
                                     {rows, pitch});
  });
}

inline void unpool(const WindowGradients& shared, float* unpooled) {
  const WindowGradients pooled = shared;
  const Matrix<const float> max_indices{pooled.max_indices, pooled.rows.pitch};
  const Matrix<float> rows{unpooled, pooled.rows.pitch};
  for (int pixel = 0; pixel < pooled.count; ++pixel) {
    for (int x = 0; x < rows.pitch; x += kLanes) {
      const Vector max_index = load(max_indices.row(pixel) + x);
      const Vector gradient = load(pooled.rows.row(pixel) + x);
      FLASHCNN_UNROLL for (int i = 0; i < 4; ++i) {
        store(hn::IfThenElseZero(max_index == splat(static_cast<float>(i)), gradient),
              rows.row(4 * pixel + i) + x);
      }
    }
  }
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
