// Compiles the kernels once per instruction set, and finds those that the processor has.
#include "host/cpu/kernels.hpp"

#include <algorithm>
#include <vector>

// The others would cost build time and add no speed, or have vectors of unknown size.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "host/cpu/simd/elementwise-inl.hpp"
#include "host/cpu/simd/epilogue-inl.hpp"
#include "host/cpu/simd/lists-inl.hpp"
#include "host/cpu/simd/move-inl.hpp"
#include "host/cpu/simd/multiply-inl.hpp"
#include "host/cpu/simd/pool-inl.hpp"
#include "host/cpu/simd/sparse-inl.hpp"
#include "host/cpu/simd/winograd-inl.hpp"

namespace flashcnn::cpu::HWY_NAMESPACE {

constexpr Kernels kKernels{.name = HWY_TARGET == HWY_AVX3   ? "AVX-512"
                                   : HWY_TARGET == HWY_AVX2 ? "AVX2"
                                   : HWY_TARGET == HWY_SSE4 ? "SSE4"
                                   : HWY_TARGET == HWY_NEON ? "NEON"
                                                            : "portable",
                           .lanes = kLanes,
                           .multiply = multiply,
                           .multiply_and_pool = multiply_and_pool,
                           .add_rows = add_rows,
                           .by_tiling = {kWinograd<0>, kWinograd<1>, kWinograd<2>, kWinograd<3>},
                           .finish_epilogue = finish_epilogue,
                           .backpropagate_epilogue = backpropagate_epilogue,
                           .unpool = unpool,
                           .list_rows = list_rows,
                           .list_columns = list_columns,
                           .gather_patches = gather_patches,
                           .scatter_patches = scatter_patches,
                           .mark_foreground = mark_foreground,
                           .partition_pixels = partition_pixels,
                           .pool = pool,
                           .pool_gradient = pool_gradient,
                           .activate = activate_all,
                           .activation_gradient = activation_gradients,
                           .dropout = dropout,
                           .scale_pixels = scale_pixels,
                           .add = add,
                           .update = update,
                           .transpose = transpose,
                           .copy = copy};

}  // namespace flashcnn::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace flashcnn::cpu {

std::span<const Kernels* const> instruction_sets() {
  static const std::vector<const Kernels*> kRunnable = [] {
    std::vector<const Kernels*> runnable;
    const auto offer = [&](bool supported, const Kernels* kernels) {
      if (supported && kernels != nullptr && std::ranges::count(runnable, kernels) == 0) {
        runnable.push_back(kernels);
      }
    };
    const std::int64_t targets = hwy::SupportedTargets();
    offer((targets & HWY_AVX3) != 0, HWY_CHOOSE_AVX3(kKernels));
    offer((targets & HWY_AVX2) != 0, HWY_CHOOSE_AVX2(kKernels));
    offer((targets & HWY_SSE4) != 0, HWY_CHOOSE_SSE4(kKernels));
    offer((targets & HWY_NEON) != 0, HWY_CHOOSE_NEON(kKernels));
    offer(true, &HWY_STATIC_DISPATCH(kKernels));
    return runnable;
  }();
  return kRunnable;
}

const Kernels& kernels_for(const Device& device) {
  const auto sets = instruction_sets();
  const auto named = std::ranges::find(sets, device.description, &Kernels::name);
  return named != sets.end() ? **named : *sets.front();
}

}  // namespace flashcnn::cpu
#endif
