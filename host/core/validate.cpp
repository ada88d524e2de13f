#include "host/core/validate.hpp"

#include <cmath>
#include <initializer_list>
#include <limits>
#include <string_view>

#include <flashcnn/model.hpp>

#include "host/core/require.hpp"

namespace flashcnn {
namespace {

constexpr int kMaxDimension = 1 << 24;  // Keeps sums of sides, strides and padding within an int.

void require_tensor(std::string_view what, std::initializer_list<int> dimensions) {
  double count = 1;
  for (const int dimension : dimensions) {
    require(dimension > 0, "{} needs positive sizes, not {}", what, dimension);
    count *= dimension;
  }
  require(count <= std::numeric_limits<int>::max(),
          "{} would have {:.0f} elements, and the limit is 2^31 - 1; use a smaller batch or layer",
          what, count);
}

void require_extent(std::string_view what, Extent extent, int min_size) {
  for (const int dimension : {extent.rows, extent.columns}) {
    require(dimension >= min_size && dimension <= kMaxDimension, "{} must be from {} to {}, not {}",
            what, min_size, kMaxDimension, dimension);
  }
}

template <class Shape>
void require_sliding_window(const Shape& shape, int in_channels, int out_channels) {
  require_extent("the input's side", shape.input, 1);
  require_extent("the window", shape.window, 1);
  require_extent("the stride", shape.stride, 1);
  require_extent("the padding", shape.pad, 0);
  const Extent output = shape.output();
  require(output.rows > 0 && output.columns > 0, "a {}x{} window does not fit a {}x{} input",
          shape.window.rows, shape.window.columns, shape.input.rows, shape.input.columns);
  require_tensor("the input", {shape.batch, in_channels, shape.input.rows, shape.input.columns});
  require_tensor("the output", {shape.batch, out_channels, output.rows, output.columns});
}

void require_fraction(std::string_view what, double value) {
  require(value >= 0 && value <= 1, "{} must be from 0 to 1, not {}", what, value);
}

void require_fraction_below_one(std::string_view what, double value) {
  require(value >= 0 && value < 1, "{} must be at least 0 and below 1, not {}", what, value);
}

void require_not_negative(std::string_view what, double value) {
  require(value >= 0 && std::isfinite(value), "{} must be finite and at least 0, not {}", what,
          value);
}

}  // namespace

void validate(const ImageShape& shape) {
  require_tensor("a sample", {shape.channels, shape.rows, shape.columns});
  require(shape.size() <= Model::kMaxSampleSize, "a {} sample is past the limit of {} numbers",
          to_string(shape), Model::kMaxSampleSize);
}

void validate(const Conv2dShape& shape) {
  require_sliding_window(shape, shape.in_channels, shape.out_channels);
  require_tensor("the weights",
                 {shape.out_channels, shape.in_channels, shape.window.rows, shape.window.columns});
}

void validate(const Pool2dShape& shape) {
  constexpr double kMaxWindowArea = 1 << 16;  // What two argmax bytes can name.
  require_sliding_window(shape, shape.channels, shape.channels);
  require(2 * shape.pad.rows <= shape.window.rows && 2 * shape.pad.columns <= shape.window.columns,
          "pooling's padding may be at most half its window");
  require(static_cast<double>(shape.window.rows) * shape.window.columns <= kMaxWindowArea,
          "a pooling window may cover at most {} positions", kMaxWindowArea);
}

void validate(const DenseShape& shape) {
  require_tensor("the input", {shape.batch, shape.inputs});
  require_tensor("the weights", {shape.units, shape.inputs});
  require_tensor("the output", {shape.batch, shape.units});
}

void validate(const ElementwiseShape& shape) { require_tensor("the input", {shape.count}); }

void validate(const DropoutShape& shape) {
  require_tensor("the input", {shape.batch, shape.size});
  require_fraction("the dropout rate", shape.rate);
}

void validate(const LossShape& shape) {
  require_tensor("the scores", {shape.batch, shape.outputs});
  require_fraction("label smoothing", shape.label_smoothing);
  require(shape.loss != Loss::softmax || shape.outputs > 1,
          "softmax needs at least two outputs; for one, use the sigmoid or mse loss");
}

void validate(const DenseSoftmaxShape& shape) {
  validate(shape.dense());
  validate(shape.loss());
}

void validate(const Recipe& recipe) {
  require(recipe.epochs >= 0, "epochs must be at least 0, not {}", recipe.epochs);
  require(recipe.batch >= 1, "the batch must be at least 1, not {}", recipe.batch);
  require_extent("the shift", {recipe.shift, recipe.shift}, 0);
  require_not_negative("the learning rate", recipe.learning_rate);
  require_not_negative("weight decay", recipe.weight_decay);
  require_fraction("label smoothing", recipe.label_smoothing);
  require_fraction("momentum", recipe.momentum);
  require_fraction_below_one("beta1", recipe.beta1);
  require_fraction_below_one("beta2", recipe.beta2);
  require_fraction_below_one("the warm-up", recipe.warmup);
  require_fraction_below_one("the validation fraction", recipe.validation);
  require(std::isnormal(static_cast<float>(recipe.epsilon)) && recipe.epsilon > 0,
          "epsilon must be a positive fp32 number, not {}", recipe.epsilon);
}

}  // namespace flashcnn
