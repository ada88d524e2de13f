#include "tests/support/conformance.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/op_check.hpp"
#include "tests/support/op_shapes.hpp"

namespace flashcnn::testing {
namespace {

template <class Op>
std::vector<Trial> trials(unsigned seed) {
  std::vector<Trial> all = {
      {.values = Values::small_integers, .seed = seed, .options = false, .misaligned = true},
      {.values = Values::normal, .seed = seed}};
  // A backward pass may skip the products with a zero gradient, and so a NaN in them. The loss has
  // shown that NaN by then.
  constexpr bool kForward = !requires { &Op::output_gradient; };
  if (kForward || seed % 2 == 0) {
    all.push_back({.values = kForward ? Values::with_nan : Values::small_integers, .seed = seed});
  }
  return all;
}

template <class Op>
int check_op(const Device& device, const VariantName& name) {
  if (name.op != Op::name) return 0;
  int accepted = 0;
  for (const auto& shape : test_shapes<typename Op::Shape>()) {
    if constexpr (requires { shape.pooled(), &Op::argmax; }) {
      if (shape.pooled().area() == 0) continue;
    }
    if (std::ranges::count(Plan<Op>::variants(device, shape), name.variant) == 0) continue;
    const Plan<Op> plan(device, shape, {.variant = name.variant});
    for (const Trial& trial : trials<Op>(++accepted)) {
      if (const auto mismatch = find_mismatch(device, plan, trial)) {
        ADD_FAILURE() << name << " on " << describe(shape) << ", values "
                      << static_cast<int>(trial.values) << ": " << *mismatch;
        break;
      }
    }
  }
  return accepted;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const VariantName& name) {
  return out << name.op << "__" << name.variant;
}

std::vector<VariantName> all_variants(Backend backend) {
  std::vector<VariantName> names;
  for (const auto& [op, variants] : list_variants(backend)) {
    for (const std::string_view variant : variants) names.push_back({backend, op, variant});
  }
  return names;
}

int expect_matches_reference(const Device& device, const VariantName& name) {
  return std::apply(
      [&]<class... Ops>(const Ops&...) { return (check_op<Ops>(device, name) + ...); }, AllOps{});
}

}  // namespace flashcnn::testing
