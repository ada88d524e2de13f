// Layer fusion on the CPU. A convolution fuses more than in a `Stage`: any activation, and 2x2 max
// or average pooling.
#pragma once

#include <vector>

#include <flashcnn/model.hpp>

#include "common/stage.hpp"
#include "host/cpu/background.hpp"

namespace flashcnn::cpu {

struct Segment {
  Stage stage;  // Its activation is the one left after the epilogue.

  // The remaining members apply to a convolution.
  Epilogue epilogue{};
  ReceptiveFields fields{};  // After the epilogue.
  double output_gradient_density =
      1;  // The fraction of its outputs that get a gradient, if max pooling follows.
};

std::vector<Segment> build_segments(const Model& model);

}  // namespace flashcnn::cpu
