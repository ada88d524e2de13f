// Cross-correlation, and the dense layer as its 1x1 case.
#include <algorithm>
#include <vector>

#include "host/reference/ops.hpp"

namespace flashcnn::reference {
namespace {

// Calls `visit(input, weight, output)` with the three indices of every product. `input` is -1 for
// padding, which is a zero that still multiplies: a weight of NaN reaches every output.
template <class Visit>
void for_each_product(const Conv2dShape& shape, Visit visit) {
  const Extent out = shape.output();
  for (int output = 0; output < shape.output_count(); ++output) {
    const int top = output / out.columns % out.rows * shape.stride.rows - shape.pad.rows;
    const int left = output % out.columns * shape.stride.columns - shape.pad.columns;
    const int image = output / out.area() / shape.out_channels;
    int weight = output / out.area() % shape.out_channels * shape.filter_size();
    for (int channel = 0; channel < shape.in_channels; ++channel) {
      const int plane = (image * shape.in_channels + channel) * shape.input.area();
      for (int y = top; y < top + shape.window.rows; ++y) {
        for (int x = left; x < left + shape.window.columns; ++x) {
          const bool inside = y >= 0 && y < shape.input.rows && x >= 0 && x < shape.input.columns;
          visit(inside ? plane + y * shape.input.columns + x : -1, weight++, output);
        }
      }
    }
  }
}

double padded(const float* input, int index) { return index < 0 ? 0 : input[index]; }

int filter_of(const Conv2dShape& shape, int output) {
  return output / shape.output().area() % shape.out_channels;
}

void narrow(const std::vector<double>& sums, float* destination) {
  std::ranges::transform(sums, destination, [](double x) { return static_cast<float>(x); });
}

Pool2dShape pooling_after(const Conv2dShape& shape) {
  return {.batch = shape.batch, .channels = shape.out_channels, .input = shape.output()};
}

// `kNoWinner` is no position of a 2x2 window, so it passes nothing back.
std::vector<float> unpool(const Conv2dShape& shape, const float* gradient,
                          const std::uint8_t* argmax) {
  std::vector<float> unpooled(shape.output_count());
  run(pooling_after(shape), MaxPoolBackward{gradient, argmax, unpooled.data()});
  return unpooled;
}

Conv2dShape as_conv(const DenseShape& shape) {
  return {.batch = shape.batch, .in_channels = shape.inputs, .out_channels = shape.units};
}

}  // namespace

void run(const Conv2dShape& shape, const Conv2dForward& op) {
  std::vector<double> sums(shape.output_count());
  if (op.bias != nullptr) {
    for (int i = 0; i < shape.output_count(); ++i) sums[i] = op.bias[filter_of(shape, i)];
  }
  for_each_product(shape, [&](int input, int weight, int output) {
    sums[output] += padded(op.input, input) * op.weights[weight];
  });
  narrow(sums, op.output);
  if (op.relu) run({shape.output_count()}, ReluForward{op.output, op.output});
}

void run(const Conv2dShape& shape, const Conv2dInputGradient& op) {
  std::vector<double> sums(shape.input_count());
  for_each_product(shape, [&](int input, int weight, int output) {
    if (input >= 0) sums[input] += double{op.output_gradient[output]} * op.weights[weight];
  });
  narrow(sums, op.input_gradient);
  if (op.relu_output != nullptr) {
    run({shape.input_count()}, ReluBackward{op.relu_output, op.input_gradient, op.input_gradient});
  }
}

void run(const Conv2dShape& shape, const Conv2dWeightGradient& op) {
  std::vector<double> sums(shape.weight_count());
  for_each_product(shape, [&](int input, int weight, int output) {
    sums[weight] += padded(op.input, input) * op.output_gradient[output];
  });
  narrow(sums, op.weight_gradient);
  if (op.bias_gradient == nullptr) return;
  sums.assign(shape.out_channels, 0);
  for (int i = 0; i < shape.output_count(); ++i) sums[filter_of(shape, i)] += op.output_gradient[i];
  narrow(sums, op.bias_gradient);
}

void run(const Conv2dShape& shape, const ConvPoolForward& op) {
  std::vector<float> unpooled(shape.output_count());
  run(shape, Conv2dForward{op.input, op.weights, op.bias, unpooled.data(), true});
  run(pooling_after(shape), MaxPoolForward{unpooled.data(), op.output, op.argmax});
  for (int i = 0; i < shape.pooled_count(); ++i) {
    if (op.output[i] == 0) op.argmax[i] = kNoWinner;
  }
}

void run(const Conv2dShape& shape, const ConvPoolInputGradient& op) {
  const std::vector<float> gradient = unpool(shape, op.output_gradient, op.argmax);
  run(shape, Conv2dInputGradient{gradient.data(), op.weights, op.input_gradient, op.relu_output});
}

void run(const Conv2dShape& shape, const ConvPoolWeightGradient& op) {
  const std::vector<float> gradient = unpool(shape, op.output_gradient, op.argmax);
  run(shape, Conv2dWeightGradient{op.input, gradient.data(), op.weight_gradient, op.bias_gradient});
}

void run(const DenseShape& shape, const DenseForward& op) {
  run(as_conv(shape), Conv2dForward{op.input, op.weights, op.bias, op.output, op.relu});
}

void run(const DenseShape& shape, const DenseInputGradient& op) {
  run(as_conv(shape),
      Conv2dInputGradient{op.output_gradient, op.weights, op.input_gradient, op.relu_output});
}

void run(const DenseShape& shape, const DenseWeightGradient& op) {
  run(as_conv(shape),
      Conv2dWeightGradient{op.input, op.output_gradient, op.weight_gradient, op.bias_gradient});
}

}  // namespace flashcnn::reference
