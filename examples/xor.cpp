// The smallest network with a hidden layer learns XOR, which no single neuron can. The same calls
// then fit a plane to real numbers.
#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

constexpr ImageShape kPair{2};

// Plain gradient descent on the squared error: every step sees all the samples.
Trainer descend(std::string_view layers, const Samples& samples, int steps, double rate,
                const Execution& execution) {
  const Recipe recipe{.epochs = steps,
                      .batch = samples.count(),
                      .loss = Loss::mse,
                      .optimizer = Optimizer::sgd,
                      .learning_rate = rate,
                      .seed = 1};  // From some initial weights, 2-2-1 settles in a local minimum.
  Trainer trainer(Model(layers, kPair), {samples}, recipe, execution);
  trainer.fit();
  return trainer;
}

// `grid_size` by `grid_size` points over the unit square, row by row.
std::vector<float> unit_square(int grid_size) {
  std::vector<float> points;
  for (int row = 0; row < grid_size; ++row) {
    for (int column = 0; column < grid_size; ++column) {
      points.insert(points.end(), {row / (grid_size - 1.0F), column / (grid_size - 1.0F)});
    }
  }
  return points;
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Samples cases = Samples::with_targets(kPair, unit_square(2), {0, 1, 1, 0});
  Trainer network =
      descend("dense(2) sigmoid dense(1) sigmoid", cases, 600, 10, arguments.execution);
  print("00, 01, 10 and 11 give", network.predict(cases).values);
  std::printf("squared error: %.5f\n\n", network.history().back().training.loss);
  show("Its answers in between", network.predict({kPair, unit_square(11)}).values, {1, 11, 11});

  const std::vector<float> points = unit_square(4);
  std::vector<float> heights;
  for (std::size_t i = 0; i < points.size(); i += 2)
    heights.push_back(2 * points[i] - 3 * points[i + 1] + 0.5F);
  const Trainer plane = descend("dense(1)", Samples::with_targets(kPair, points, heights), 100, 0.5,
                                arguments.execution);
  print("weights and bias, fitted to 2a - 3b + 0.5", plane.checkpoint().weights);
}
