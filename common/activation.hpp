// Activation functions on one number. Comparisons are written so that NaN passes, which it would
// not through fmaxf.
#pragma once

#include <cmath>

#include <flashcnn/shape.hpp>

#include "common/portable.hpp"

namespace flashcnn {

constexpr float relu(float x) { return x <= 0 ? 0 : x; }

constexpr float relu_gradient(float output, float gradient) { return output <= 0 ? 0 : gradient; }

FLASHCNN_PORTABLE float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

FLASHCNN_PORTABLE float activate(Activation function, float x) {
  return function == Activation::relu      ? relu(x)
         : function == Activation::sigmoid ? sigmoid(x)
         : function == Activation::tanh    ? std::tanh(x)
                                           : x;
}

constexpr float activation_gradient(Activation function, float output, float gradient) {
  return function == Activation::relu      ? relu_gradient(output, gradient)
         : function == Activation::sigmoid ? gradient * output * (1 - output)
         : function == Activation::tanh    ? gradient * (1 - output * output)
                                           : gradient;
}

}  // namespace flashcnn
