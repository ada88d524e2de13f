#include "tests/support/op_shapes.hpp"

#include <fmt/core.h>

#include <flashcnn/names.hpp>

#include "tests/support/random_int_generator.hpp"

namespace flashcnn::testing {
namespace {

constexpr int kRandomShapes = 8;

// Appends `kRandomShapes` results of `draw` that have an output.
template <class Shape, class Draw>
std::vector<Shape> with_random(std::vector<Shape> shapes, Draw draw) {
  RandomIntGenerator rng(7);
  for (const std::size_t wanted = shapes.size() + kRandomShapes; shapes.size() < wanted;) {
    const Shape shape = draw(rng);
    if constexpr (requires { shape.output(); }) {
      if (shape.output().area() == 0) continue;
    }
    shapes.push_back(shape);
  }
  return shapes;
}

std::string describe(Extent extent) { return fmt::format("{}x{}", extent.rows, extent.columns); }

}  // namespace

template <>
std::vector<Conv2dShape> test_shapes() {
  return with_random<Conv2dShape>(
      {
          {},
          // The layers of lenet5 and keras.
          {.batch = 2, .input = {28, 28}, .out_channels = 6, .window = {5, 5}, .pad = {2, 2}},
          {.batch = 3, .in_channels = 6, .input = {14, 14}, .out_channels = 16, .window = {5, 5}},
          {.batch = 2, .input = {28, 28}, .out_channels = 32, .window = {3, 3}},
          {.batch = 1, .in_channels = 32, .input = {13, 13}, .out_channels = 64, .window = {3, 3}},
          // A window that is the whole image, and one that is larger but for the padding.
          {.batch = 5, .in_channels = 2, .input = {7, 6}, .out_channels = 10, .window = {7, 6}},
          {.batch = 2, .input = {2, 3}, .out_channels = 3, .window = {5, 5}, .pad = {3, 3}},
          // Padding wider than the window, and strides that skip inputs.
          {.batch = 2, .in_channels = 3, .input = {4, 5}, .out_channels = 5, .pad = {2, 1}},
          {.in_channels = 9,
           .input = {12, 11},
           .out_channels = 7,
           .window = {2, 1},
           .stride = {3, 4}},
          // More images than blocks; then more filters, channels, rows and columns than a tile.
          {.batch = 37, .in_channels = 2, .input = {5, 5}, .out_channels = 3, .window = {3, 3}},
          {.batch = 21, .input = {7, 7}, .out_channels = 9, .window = {3, 3}, .pad = {1, 1}},
          {.in_channels = 2, .input = {5, 4}, .out_channels = 83, .window = {3, 3}},
          {.in_channels = 75, .input = {6, 6}, .out_channels = 3, .window = {5, 5}},
          {.in_channels = 2, .input = {67, 41}, .out_channels = 3, .window = {3, 3}, .pad = {1, 1}},
          {.input = {91, 70}, .out_channels = 2, .window = {3, 3}},
          {.input = {4, 1201}, .out_channels = 2, .window = {3, 3}},
      },
      [](RandomIntGenerator& rng) {
        return Conv2dShape{rng(1, 4),         rng.one_in(4) ? 1 : rng(2, 19),
                           rng.extent(3, 14), rng(1, 21),
                           rng.extent(1, 5),  rng.one_in(2) ? Extent{} : rng.extent(1, 3),
                           rng.extent(0, 2)};
      });
}

template <>
std::vector<Pool2dShape> test_shapes() {
  return with_random<Pool2dShape>(
      {
          {.window = {1, 1}},
          {.input = {2, 2}},
          {.batch = 3, .channels = 7, .input = {26, 26}},
          {.batch = 2, .channels = 45, .input = {11, 11}},
          {.batch = 2, .channels = 3, .input = {6, 9}},
          {.channels = 5, .input = {7, 4}},
          {.input = {131, 130}},
          // An overhang; a window that would start in the trailing padding; a two-byte argmax.
          {.channels = 2, .input = {7, 5}, .ceil = true},
          {.channels = 2, .input = {5, 5}, .pad = {1, 1}, .ceil = true},
          {.batch = 2, .input = {20, 18}, .window = {17, 18}, .stride = {1, 1}},
      },
      [](RandomIntGenerator& rng) {
        const Extent window = rng.extent(1, 5);
        return Pool2dShape{rng(1, 3),         rng(1, 5),
                           rng.extent(1, 15), window,
                           rng.extent(1, 4),  {rng(0, window.rows / 2), rng(0, window.columns / 2)},
                           rng.one_in(2)};
      });
}

template <>
std::vector<ElementwiseShape> test_shapes() {
  return with_random<ElementwiseShape>(
      {{1}, {3}, {4}, {1024}, {4096}, {40'003}},
      [](RandomIntGenerator& rng) { return ElementwiseShape{rng(1, 5000)}; });
}

template <>
std::vector<DropoutShape> test_shapes() {
  return with_random<DropoutShape>(
      {{}, {.batch = 3, .size = 40, .rate = 0}, {.batch = 3, .size = 40, .rate = 1}},
      [](RandomIntGenerator& rng) {
        return DropoutShape{rng(1, 9), rng(1, 1700), static_cast<float>(rng(1, 9)) / 10, rng(0, 9)};
      });
}

template <>
std::vector<DenseShape> test_shapes() {
  return with_random<DenseShape>(
      {{}, {3, 1600, 10}, {32, 64, 32}, {17, 120, 84}, {150, 3, 5}, {2, 5, 300}, {401, 3, 9}},
      [](RandomIntGenerator& rng) { return DenseShape{rng(1, 40), rng(1, 150), rng(1, 50)}; });
}

template <>
std::vector<LossShape> test_shapes() {
  return with_random<LossShape>(
      {{1, 2}, {5, 1, Loss::sigmoid}, {5, 1, Loss::mse, 0.25F}, {70, 10}, {3, 1000}},
      [](RandomIntGenerator& rng) {
        return LossShape{rng(1, 20), rng(2, 70), static_cast<Loss>(rng(0, 2)),
                         rng.one_in(2) ? 0.1F : 0};
      });
}

template <>
std::vector<DenseSoftmaxShape> test_shapes() {
  return with_random<DenseSoftmaxShape>(
      {{1, 1, 2}, {3, 1600, 10}, {35, 84, 10, 0.1F}, {16, 64, 16}, {2, 9, 300}},
      [](RandomIntGenerator& rng) {
        return DenseSoftmaxShape{rng(1, 20), rng(1, 150), rng(2, 50), rng.one_in(2) ? 0.1F : 0};
      });
}

std::string describe(const Conv2dShape& shape) {
  return fmt::format("{}x{}x{} conv({},{},stride={},pad={})", shape.batch, shape.in_channels,
                     describe(shape.input), shape.out_channels, describe(shape.window),
                     describe(shape.stride), describe(shape.pad));
}

std::string describe(const Pool2dShape& shape) {
  return fmt::format("{}x{}x{} pool({},stride={},pad={},ceil={:d})", shape.batch, shape.channels,
                     describe(shape.input), describe(shape.window), describe(shape.stride),
                     describe(shape.pad), shape.ceil);
}

std::string describe(const ElementwiseShape& shape) { return fmt::format("{}", shape.count); }

std::string describe(const DropoutShape& shape) {
  return fmt::format("{}x{} dropout({})", shape.batch, shape.size, shape.rate);
}

std::string describe(const DenseShape& shape) {
  return fmt::format("{}x{} dense({})", shape.batch, shape.inputs, shape.units);
}

std::string describe(const LossShape& shape) {
  return fmt::format("{}x{} {} smoothing {}", shape.batch, shape.outputs, name_of(shape.loss),
                     shape.label_smoothing);
}

std::string describe(const DenseSoftmaxShape& shape) {
  return fmt::format("{} smoothing {}", describe(shape.dense()), shape.label_smoothing);
}

}  // namespace flashcnn::testing
