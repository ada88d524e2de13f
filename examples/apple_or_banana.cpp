// One neuron learns to tell apples from bananas, an image at a time. Then it classifies the 5x5
// grids of '#' and '.' that you type.
#include <cmath>
#include <iostream>
#include <utility>

#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

constexpr ImageShape kImageShape{1, 5, 5};
constexpr int kRounds = 10;

// Drawn for this example. Apples, class 1, alternate with bananas, class 0.
// The first twelve are all large apples, and bananas that curve one way.
constexpr std::string_view kFirstTwelve = R"(
  ..#.. #.... .###. .#... ..#.. #.... ...#. ..... ..#.. #.... .#... .#...
  .###. #.... ##### #.... ##### ##... .###. #.... .###. #.... .###. ##...
  ##### #.... ##### #.... ##### .#... ##### #.... ##### ##... ##### #....
  ##### .#... ##### ##... ##### .##.. ##### ##..# ##### .##.. ##### ##...
  .###. ..### .###. .###. .###. ...## .###. .###. .#.#. ..### .###. .####)";
constexpr std::string_view kFourMore = R"(
  ..#.. ....# ..... .###.
  .###. ....# ..#.. ##.##
  .###. ...## .###. #...#
  .###. ..##. .###. .....
  ..... ###.. ..#.. .....)";
constexpr std::string_view kUnseen = R"(
  ..#.. #.... ..... ...#. ...#. ..... .##.. ..### ..... ...#.
  .###. #.... .###. ....# ..##. ....# ####. .##.. ..#.. ...##
  ##### #.... .###. ....# .#### ...## ####. ##... .###. ....#
  .###. ##... .###. ...## .#### #.##. ####. #.... ##### ...##
  ..#.. .###. ..... .###. ..##. .##.. .##.. #.... .###. ####.)";

Samples fruit(std::string_view drawing) {
  const Samples images = from_drawing(drawing, kImageShape, 0);
  std::vector<std::int32_t> answers(images.count());
  for (std::size_t i = 0; i < answers.size(); i += 2) answers[i] = 1;
  return images.with_labels(answers);
}

Samples join(const Samples& first, const Samples& second) {
  const auto both = [](auto a, auto b) {
    std::vector all(a.begin(), a.end());
    all.insert(all.end(), b.begin(), b.end());
    return all;
  };
  return {kImageShape, both(first.values(), second.values()),
          both(first.labels(), second.labels())};
}

Trainer train_neuron(const Samples& images, double rate, const Execution& execution) {
  const Recipe recipe{.epochs = kRounds,
                      .batch = 1,
                      .loss = Loss::sigmoid,
                      .optimizer = Optimizer::sgd,
                      .learning_rate = rate,
                      .shuffle = false,
                      .init = Init::zeros};
  Trainer trainer(Model("flatten dense(1)", kImageShape), {images}, recipe, execution);
  trainer.fit();
  return trainer;
}

// What that recipe comes to. The bias is the weight of a 26th pixel that is always 1.
std::vector<float> train_by_formula(const Samples& images, double rate) {
  std::vector<double> weights(kImageShape.size() + 1);
  for (int step = 0; step < kRounds * images.count(); ++step) {
    std::vector<float> pixels = images.input(step % images.count());
    pixels.push_back(1);
    double score = 0;
    for (std::size_t i = 0; i < pixels.size(); ++i) score += weights[i] * pixels[i];
    const double probability = 1 / (1 + std::exp(-score));
    const int answer = images.labels()[step % images.count()];
    for (std::size_t i = 0; i < pixels.size(); ++i)
      weights[i] += rate * (answer - probability) * pixels[i];
  }
  return {weights.begin(), weights.end()};
}

void compare_rates(const Samples& images, const Execution& execution) {
  for (const double rate : {0.05, 0.5, 5.0}) {
    const Trainer trainer = train_neuron(images, rate, execution);
    std::printf("rate %g, mistakes per round:", rate);
    for (const EpochRecord& round : trainer.history()) std::printf(" %d", round.training.mistakes);
    std::printf("\nrate %g, loss per round:", rate);
    for (const EpochRecord& round : trainer.history()) std::printf(" %.3f", round.training.loss);
    std::printf(
        "\nrate %g, distance from the formula: %.1e\n\n", rate,
        compute_max_difference(trainer.checkpoint().weights, train_by_formula(images, rate)));
  }
}

void classify_typed_grids(Trainer& trainer) {
  std::puts("Type five rows of five, '#' for fruit and '.' for background. Ctrl-D ends.");
  std::string grid;
  int rows = 0;
  for (std::string row; std::cin >> row;) {
    grid += row + '\n';
    if (++rows % kImageShape.rows != 0) continue;
    const Scores scores = trainer.predict(from_drawing(std::exchange(grid, {}), kImageShape, 0));
    std::printf("%s: %.1f%%\n", scores.label(0) == 1 ? "apple" : "banana",
                100 * scores.probabilities(0)[scores.label(0)]);
  }
  if (!grid.empty()) throw InvalidArgument("the last grid has fewer than five rows");
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Samples twelve = fruit(kFirstTwelve);
  const Samples four = fruit(kFourMore);
  const Samples unseen = fruit(kUnseen);
  show("Twelve images to learn from", twelve);
  compare_rates(twelve, arguments.execution);

  show("Ten that it has not seen", unseen);
  Trainer narrow = train_neuron(twelve, 0.5, arguments.execution);
  show("The weights, which count for an apple where they are shaded", narrow.checkpoint().weights,
       kImageShape);
  std::printf("unseen, after 12 images: %.0f%%\n\n", 100 * narrow.predict(unseen).accuracy(unseen));

  show("Four more, which vary", four);
  Trainer varied = train_neuron(join(twelve, four), 0.5, arguments.execution);
  show("The weights now", varied.checkpoint().weights, kImageShape);
  std::printf("unseen, after 16 images: %.0f%%\n\n", 100 * varied.predict(unseen).accuracy(unseen));
  classify_typed_grids(varied);
}
