// The transforms of Winograd's minimal filtering along one axis. See Lavin and Gray, "Fast
// Algorithms for Convolutional Neural Networks". Each "backward" function is the transpose of its
// namesake, and carries a gradient the other way.
//
// The points are 0, then pairs p and -p, then infinity. A pair shares the sums over its even and
// its odd terms. With four points there are only sums and halves, so small integers stay exact.
//
// With four or six points, a constant input leaves exact zeros at all but the point 1, which every
// output adds. So a flat patch gives equal outputs, as max pooling's ties need. With two outputs,
// each depends on its own window alone, so zeros stay exact and NaN goes no further than directly.
#if defined(FLASHCNN_CPU_SIMD_WINOGRAD_TRANSFORMS) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHCNN_CPU_SIMD_WINOGRAD_TRANSFORMS
#undef FLASHCNN_CPU_SIMD_WINOGRAD_TRANSFORMS
#else
#define FLASHCNN_CPU_SIMD_WINOGRAD_TRANSFORMS
#endif

#include <array>

#include "host/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace flashcnn::cpu::HWY_NAMESPACE {

template <int kCount>
struct Line {
  Vector at[kCount];
};

// A sum of multiples. Once its factors are constants, the tests are gone.
class Sum {
 public:
  HWY_INLINE Sum() : total_(zero()) {}

  HWY_INLINE Sum& add(float factor, Vector x) {
    if (empty_) {
      total_ = factor == 1 ? x : splat(factor) * x;
    } else {
      total_ = factor == 1    ? total_ + x
               : factor == -1 ? total_ - x
                              : hn::MulAdd(splat(factor), x, total_);
    }
    empty_ = false;
    return *this;
  }
  [[nodiscard]] HWY_INLINE Vector total() const { return total_; }

 private:
  Vector total_;
  bool empty_ = true;
};

// y + factor * x
HWY_INLINE Vector plus(Vector y, float factor, Vector x) {
  return Sum().add(1, y).add(factor, x).total();
}

template <int kPoints>
struct Points {
  static constexpr int kPairs = kPoints / 2 - 1;
  static constexpr std::array<float, 3> kPositive = {1, 2, 0.5F};

  std::array<std::array<float, kPoints>, kPairs> powers{};
  // The polynomial in x * x that is zero at the other pairs, constant term first. It is monic.
  std::array<std::array<float, kPairs>, kPairs> others{};
  // Lagrange's denominators, as reciprocals.
  std::array<float, kPairs> weights{};
  float weight_of_zero = 1;

  constexpr Points() {
    for (int pair = 0; pair < kPairs; ++pair) {
      const float p = kPositive[pair];
      for (int i = 0; i < kPoints; ++i) powers[pair][i] = i == 0 ? 1 : powers[pair][i - 1] * p;
      float denominator = 2 * p * p;
      others[pair][0] = 1;
      for (int other = 0; other < kPairs; ++other) {
        if (other == pair) continue;
        const float root = kPositive[other] * kPositive[other];
        denominator *= p * p - root;
        for (int i = kPairs - 1; i >= 0; --i) {
          others[pair][i] = (i > 0 ? others[pair][i - 1] : 0) - root * others[pair][i];
        }
      }
      weights[pair] = 1 / denominator;
      weight_of_zero /= -p * p;
    }
  }
};

template <int kPoints>
struct Transforms {
  static constexpr Points<kPoints> kAt{};
  static constexpr int kPairs = kAt.kPairs;
  static constexpr int kLast = kPairs - 1;

  // The polynomial with these coefficients, at each point.
  template <int kTerms>
  HWY_INLINE static Line<kPoints> outputs_backward(const Line<kTerms>& terms) {
    Line<kPoints> values{};
    values.at[0] = terms.at[0];
    FLASHCNN_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      Sum halves[2];  // The odd one lacks a factor p.
      FLASHCNN_UNROLL for (int i = 0; i < kTerms; ++i) {
        halves[i % 2].add(kAt.powers[pair][i - i % 2], terms.at[i]);
      }
      set_pair(values, pair, halves[0].total(), halves[1].total());
    }
    values.at[kPoints - 1] = terms.at[kTerms - 1];
    return values;
  }

  template <int kTerms>
  HWY_INLINE static Line<kTerms> outputs(const Line<kPoints>& values) {
    Sum sums[kTerms];
    sums[0].add(1, values.at[0]);
    FLASHCNN_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      const Line<2> halves = split_even_odd(values, pair);
      FLASHCNN_UNROLL for (int i = 0; i < kTerms; ++i) sums[i].add(kAt.powers[pair][i],
                                                                   halves.at[i % 2]);
    }
    sums[kTerms - 1].add(1, values.at[kPoints - 1]);
    return totals(sums);
  }

  template <int kTaps>
  HWY_INLINE static Line<kPoints> taps(const Line<kTaps>& line) {
    return weighted(outputs_backward(line));
  }

  template <int kTaps>
  HWY_INLINE static Line<kTaps> taps_backward(const Line<kPoints>& values) {
    return outputs<kTaps>(weighted(values));
  }

  // At each point, the inputs weighted by the polynomial that is zero at all other finite points.
  HWY_INLINE static Line<kPoints> inputs(const Line<kPoints>& line) {
    const auto every_other = [&](int pair, int first) HWY_ATTR {
      Sum sum;
      FLASHCNN_UNROLL for (int i = kLast; i >= 0; --i)
          sum.add(kAt.others[pair][i], line.at[first + 2 * i]);
      return sum.total();
    };
    Line<kPoints> values{};
    FLASHCNN_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      set_pair(values, pair, every_other(pair, 2), every_other(pair, 1));
    }
    const float root = kAt.powers[kLast][2];
    values.at[0] = plus(every_other(kLast, 2), -root, every_other(kLast, 0));
    values.at[kPoints - 1] = plus(every_other(kLast, 3), -root, every_other(kLast, 1));
    return values;
  }

  HWY_INLINE static Line<kPoints> inputs_backward(const Line<kPoints>& values) {
    Sum sums[kPoints];
    const auto every_other = [&](int pair, int first, float factor, Vector value) HWY_ATTR {
      FLASHCNN_UNROLL for (int i = 0; i < kPairs; ++i) {
        sums[first + 2 * i].add(factor * kAt.others[pair][i], value);
      }
    };
    const float root = kAt.powers[kLast][2];
    every_other(kLast, 3, 1, values.at[kPoints - 1]);
    FLASHCNN_UNROLL for (int pair = 0; pair < kPairs; ++pair) {
      Line<2> halves = split_even_odd(values, pair);
      const float p = kAt.powers[pair][1];
      if (pair == kLast) {
        halves = {halves.at[0] + values.at[0], plus(halves.at[1], -p, values.at[kPoints - 1])};
      }
      every_other(pair, 2, 1, halves.at[0]);
      every_other(pair, 1, p, halves.at[1]);
    }
    every_other(kLast, 0, -root, values.at[0]);
    return totals(sums);
  }

 private:
  HWY_INLINE static void set_pair(Line<kPoints>& values, int pair, Vector even, Vector odd) {
    values.at[2 * pair + 1] = plus(even, kAt.powers[pair][1], odd);
    values.at[2 * pair + 2] = plus(even, -kAt.powers[pair][1], odd);
  }

  HWY_INLINE static Line<2> split_even_odd(const Line<kPoints>& values, int pair) {
    const Vector positive = values.at[2 * pair + 1];
    const Vector negative = values.at[2 * pair + 2];
    return {positive + negative, positive - negative};
  }

  HWY_INLINE static Line<kPoints> weighted(Line<kPoints> values) {
    FLASHCNN_UNROLL for (int i = 0; i < kPoints - 1; ++i) {
      values.at[i] = values.at[i] * splat(i == 0 ? kAt.weight_of_zero : kAt.weights[(i - 1) / 2]);
    }
    return values;
  }

  template <int kCount>
  HWY_INLINE static Line<kCount> totals(const Sum (&sums)[kCount]) {
    Line<kCount> line{};
    FLASHCNN_UNROLL for (int i = 0; i < kCount; ++i) line.at[i] = sums[i].total();
    return line;
  }
};

}  // namespace flashcnn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
