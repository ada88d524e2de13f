#include "host/core/variant.hpp"
#include "host/reference/ops.hpp"

namespace flashcnn::reference {

template <class Op>
VariantTable<Op> variants() {
  static constexpr Variant<Op> kOnly{.name = "reference",
                                     .launch = [](const typename Op::Shape& shape, const Op& op,
                                                  const Launch&) { run(shape, op); }};
  return {&kOnly, 1};
}

FLASHCNN_FOR_EACH_OP(FLASHCNN_INSTANTIATE_VARIANTS)

}  // namespace flashcnn::reference
