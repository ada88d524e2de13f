#include "tests/support/op_check.hpp"

#include <fmt/core.h>

#include <cmath>

#include "host/core/variant.hpp"
#include "tests/support/op_arguments.hpp"

namespace flashcnn::testing {
namespace {

using Outputs = std::vector<Operands::Result>;
using Bounds = std::vector<std::vector<double>>;

constexpr double kFp32Roundoff = 0x1p-24;
constexpr double kBf16Roundoff = 0x1p-8;
// CUDA documents 2 ulp for expf and tanhf. An ulp is two roundoffs, and a formula has several
// steps.
constexpr double kFunctionError = 16 * kFp32Roundoff;

struct Run {
  Outputs outputs;
  int terms;
  bool guards_intact;
};

template <class Op>
Run run(const Device& device, const Plan<Op>& plan, const Trial& trial) {
  Operands operands(device, trial);
  const auto [op, terms] = bind<Op>(plan.shape(), operands);
  plan(op, operands.scratch(plan.scratch_bytes()));
  device.synchronize();
  return {operands.outputs(), terms, operands.guards_intact()};
}

Bounds scaled(const Outputs& magnitudes, double factor, double floor = 0) {
  Bounds bounds;
  for (const Operands::Result& output : magnitudes) {
    bounds.emplace_back();
    for (const float x : output.values) bounds.back().push_back(factor * (std::abs(x) + floor));
  }
  return bounds;
}

double largest(const auto& values) {
  double most = 0;
  for (const double x : values) most = std::fmax(most, std::abs(x));
  return most;
}

// For the last two outputs, losses and score gradients. An error of e in each score moves a log
// probability by at most 2e, and so a probability too.
void bound_loss(const LossShape& shape, double largest_score, double score_error, Bounds& bounds) {
  const double log_error = 2 * score_error + shape.outputs * kFp32Roundoff +
                           kFunctionError * (1 + largest_score + std::log(shape.outputs));
  const double loss_scale = 1 + 2 * largest_score + largest_score * largest_score;
  std::ranges::fill(bounds.end()[-2], log_error + (shape.outputs + 4) * kFp32Roundoff * loss_scale);
  std::ranges::fill(bounds.end()[-1], log_error / shape.batch);
}

template <class Op>
Bounds rounding_bounds(const Plan<Op>& plan, const Plan<Op>& reference, const Trial& trial,
                       const Run& expected) {
  constexpr double kLargestInput = 6;  // No normal draw of these seeds is further from zero.
  constexpr bool kDivides =
      std::is_same_v<Op, AvgPoolForward> || std::is_same_v<Op, AvgPoolBackward>;
  using Shape = typename Op::Shape;

  if constexpr (std::is_same_v<Shape, ElementwiseShape>) {
    if (Op::name.starts_with("relu")) return scaled(expected.outputs, 0);
    return scaled(expected.outputs, kFunctionError, 1);
  }
  Bounds bounds = scaled(expected.outputs, 0);
  if (trial.values == Values::normal) {
    Trial magnitudes = trial;
    magnitudes.values = Values::magnitudes;
    const double operand = plan.precision() == Precision::bf16 ? kBf16Roundoff : 0;
    // Tensor cores truncate their sums, which doubles the roundoff.
    const double sum = (operand > 0 ? 2 : 1) * kFp32Roundoff;
    bounds = scaled(run(Device::reference(), reference, magnitudes).outputs,
                    (expected.terms > 0 ? expected.terms + 1 : 0) * sum + operand * (2 + operand));
  } else if (kDivides) {
    bounds = scaled(expected.outputs, (expected.terms + 1) * kFp32Roundoff, 2 * expected.terms);
  }
  if constexpr (std::is_same_v<Shape, LossShape>) {
    bound_loss(plan.shape(), kLargestInput, 0, bounds);
  } else if constexpr (std::is_same_v<Shape, DenseSoftmaxShape>) {
    bound_loss(plan.shape().loss(), largest(expected.outputs[0].values), largest(bounds[0]),
               bounds);
  }
  return bounds;
}

std::optional<std::string> compare(const Outputs& actual, const Outputs& expected,
                                   const Bounds& bounds, bool exact_argmax) {
  for (std::size_t output = 0; output < expected.size(); ++output) {
    if (expected[output].argmax && !exact_argmax) continue;
    for (std::size_t i = 0; i < expected[output].values.size(); ++i) {
      const double got = actual[output].values[i];
      const double want = expected[output].values[i];
      const double bound = expected[output].argmax ? 0 : bounds[output][i];
      if (std::isnan(want) ? std::isnan(got) : std::abs(got - want) <= bound) continue;
      return fmt::format("output {}, element {}: {} is not within {} of {}", output, i, got, bound,
                         want);
    }
  }
  return std::nullopt;
}

}  // namespace

template <class Op>
std::optional<std::string> find_mismatch(const Device& device, const Plan<Op>& plan,
                                         const Trial& trial) {
  const Plan<Op> reference(Device::reference(), plan.shape());
  const Run expected = run(Device::reference(), reference, trial);
  const Run actual = run(device, plan, trial);
  if (!actual.guards_intact) return "it wrote outside its arrays";
  // Rounding may rightly decide a near tie between sums the other way.
  const bool exact_argmax = trial.values != Values::normal || expected.terms == 0;
  return compare(actual.outputs, expected.outputs,
                 rounding_bounds(plan, reference, trial, expected), exact_argmax);
}

#define FLASHCNN_INSTANTIATE_CHECK(Op) \
  template std::optional<std::string> find_mismatch(const Device&, const Plan<Op>&, const Trial&);
FLASHCNN_FOR_EACH_OP(FLASHCNN_INSTANTIATE_CHECK)

}  // namespace flashcnn::testing
