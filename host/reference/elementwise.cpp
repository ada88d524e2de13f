#include <cmath>

#include "common/random.hpp"
#include "host/reference/ops.hpp"

namespace flashcnn::reference {
namespace {

template <class Op, class Function>
void forward(const ElementwiseShape& shape, const Op& op, Function function) {
  for (int i = 0; i < shape.count; ++i) op.output[i] = static_cast<float>(function(op.input[i]));
}

template <class Op, class Function>
void backward(const ElementwiseShape& shape, const Op& op, Function function) {
  for (int i = 0; i < shape.count; ++i) {
    op.input_gradient[i] = static_cast<float>(function(op.output[i], op.output_gradient[i]));
  }
}

}  // namespace

void run(const ElementwiseShape& shape, const ReluForward& op) {
  forward(shape, op, [](double x) { return x > 0 || std::isnan(x) ? x : 0; });
}

void run(const ElementwiseShape& shape, const ReluBackward& op) {
  backward(shape, op, [](double y, double dy) { return y > 0 || std::isnan(y) ? dy : 0; });
}

void run(const ElementwiseShape& shape, const SigmoidForward& op) {
  forward(shape, op, [](double x) { return 1 / (1 + std::exp(-x)); });
}

void run(const ElementwiseShape& shape, const SigmoidBackward& op) {
  backward(shape, op, [](double y, double dy) { return dy * y * (1 - y); });
}

void run(const ElementwiseShape& shape, const TanhForward& op) {
  forward(shape, op, [](double x) { return std::tanh(x); });
}

void run(const ElementwiseShape& shape, const TanhBackward& op) {
  backward(shape, op, [](double y, double dy) { return dy * (1 - y * y); });
}

void run(const DropoutShape& shape, const Dropout& op) {
  for (int slot = 0; slot < shape.batch; ++slot) {
    const DropoutMask mask(*op.key, shape.layer, slot, shape.rate);
    for (int i = 0; i < shape.size; ++i) {
      op.output[slot * shape.size + i] = op.input[slot * shape.size + i] * mask.factor(i);
    }
  }
}

}  // namespace flashcnn::reference
