// The fp32 peak of one core: multiply-adds on registers, with the widest vectors that it has.
#include <benchmark/benchmark.h>

// Arrays of vectors need vectors of a known size.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/cpu_peak.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

void peak(benchmark::State& state) {
  constexpr int kRounds = 1 << 16;
  float half = 0.5F;
  benchmark::DoNotOptimize(half);
  for ([[maybe_unused]] const auto iteration : state) {
    Vector sums[kAccumulators];
    FLASHCNN_UNROLL for (int i = 0; i < kAccumulators; ++i) sums[i] = splat(half * i);
    for (int round = 0; round < kRounds; ++round) {
      FLASHCNN_UNROLL for (Vector& sum : sums) sum = hn::MulAdd(sum, splat(half), splat(half));
    }
    FLASHCNN_UNROLL for (const Vector sum : sums) benchmark::DoNotOptimize(hn::GetLane(sum));
    benchmark::DoNotOptimize(half);
  }
  state.counters["flop_per_second"] = {2.0 * kRounds * kAccumulators * kLanes,
                                       benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashcnn::cpu {

HWY_EXPORT(peak);

void one_core_peak(benchmark::State& state) { HWY_DYNAMIC_DISPATCH(peak)(state); }
BENCHMARK(one_core_peak);

}  // namespace flashcnn::cpu

BENCHMARK_MAIN();
#endif
