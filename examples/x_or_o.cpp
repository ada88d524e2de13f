// A network that is built, not trained, tells an X from an O even when they are shifted or bent.
#include <array>
#include <cmath>

#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

constexpr ImageShape kImageShape{1, 9, 9};
constexpr ImageShape kFeatures{3, 3, 3};

// Drawn for this example: an X and an O, then both shifted, small and bent.
constexpr std::string_view kLetters = R"(
  ......... ......... ..#.....# ......... ......... ......... ......... .........
  .#.....#. ...###... ...#...#. ......... ......... ......... ..#...... ....##...
  ..#...#.. ..#...#.. ....#.#.. ..###.... ..#...#.. ...###... ..#...##. ..##..#..
  ...#.#... .#.....#. .....#... .#...#... ...#.#... ..#...#.. ...#.#... .#.....#.
  ....#.... .#.....#. ....#.#.. #.....#.. ....#.... ..#...#.. ....#.... .#.....#.
  ...#.#... .#.....#. ...#...#. #.....#.. ...#.#... ..#...#.. ...#.#... .#....#..
  ..#...#.. ..#...#.. ..#.....# #.....#.. ..#...#.. ...###... .##...#.. .#...#...
  .#.....#. ...###... ......... .#...#... ......... ......... ......#.. ..###....
  ......... ......... ......... ..###.... ......... ......... ......... .........)";
constexpr std::array kNamesOfLetters = {"X",       "O",       "shifted X", "shifted O",
                                        "small X", "small O", "bent X",    "bent O"};

// A falling stroke, the crossing and a rising stroke. A ninth of each makes a response a mean.
std::vector<float> cut_features(std::span<const float> x) {
  std::vector<float> features;
  for (const auto& [top, left] : {Extent{1, 1}, Extent{3, 3}, Extent{1, 5}}) {
    for (int i = 0; i < 9; ++i)
      features.push_back(x[(top + i / 3) * kImageShape.columns + left + i % 3] / 9);
  }
  return features;
}

// The second layer asks whether a feature goes on: it averages that feature's map along its
// foreground.
std::vector<float> stacked(const std::vector<float>& features) {
  std::vector<float> weights = features;
  for (int filter = 0; filter < kFeatures.channels; ++filter) {
    const auto is_foreground = [&](int i) { return i / 9 == filter && features[i] > 0; };
    int foreground_count = 0;
    for (int i = 0; i < kFeatures.size(); ++i) foreground_count += is_foreground(i) ? 1 : 0;
    for (int i = 0; i < kFeatures.size(); ++i)
      weights.push_back(is_foreground(i) ? 1.0F / foreground_count : 0);
  }
  return weights;
}

// Two units that vote for whichever of two lists their input is nearer to, as
// -|input - list|^2 / 2 = input . list - |list|^2 / 2 - |input|^2 / 2, and the last term is common.
void add_voters(std::vector<float>& weights, const Scores& lists) {
  weights.insert(weights.end(), lists.values.begin(), lists.values.end());
  for (int letter = 0; letter < lists.count(); ++letter) {
    float& bias = weights.emplace_back();
    for (const float value : lists.row(letter)) bias -= value * value / 2;
  }
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Samples letters = from_drawing(kLetters, kImageShape, -1);
  const std::vector<float> x = letters.input(0);
  const std::vector<float> features = cut_features(x);
  show("The letters: ink is 1 and paper is -1", letters);
  show("Three features, cut from the X", features, kFeatures);

  const auto respond = [&](const char* layers, const std::vector<float>& weights,
                           const Samples& input) {
    const Model model(layers, kImageShape);
    Scores scores = Network({model, weights}, arguments.execution).predict(input);
    show(layers, scores.row(0), model.layers().back().output);
    return scores;
  };
  const Samples only_x = letters.slice(0, 1);
  std::vector<float> opposite = x;
  for (float& pixel : opposite) pixel = -pixel;
  const Scores means = respond("conv(3,3,bias=0)", features, only_x);
  std::puts("The same for the X's opposite:");
  const Scores opposite_means = respond("conv(3,3,bias=0)", features, {kImageShape, opposite});
  const int feature_index = 1 * 7 + 1;  // Of the first feature, in its 7x7 map.
  print("a match, and its opposite",
        std::array{means.values[feature_index], opposite_means.values[feature_index]});

  respond("conv(3,3,stride=2,bias=0)", features, only_x);
  respond("conv(3,3,bias=0) relu", features, only_x);
  print("max pooled, first feature",
        respond("conv(3,3,bias=0) relu maxpool(2,ceil=1)", features, only_x).row(0).first(16));
  print("average pooled, first feature",
        respond("conv(3,3,bias=0) relu avgpool(2,ceil=1)", features, only_x).row(0).first(16));

  const std::string twice =
      "conv(3,3,bias=0) relu maxpool(2,ceil=1) conv(3,3,bias=0) relu maxpool(2,ceil=1)";
  std::vector<float> weights = stacked(features);
  const Scores lists = respond(twice.c_str(), weights, letters.slice(0, 2));
  print("the X comes to", lists.row(0));
  print("the O comes to", lists.row(1));
  add_voters(weights, lists);
  Network network({Model(twice + " flatten dense(2)", kImageShape), weights}, arguments.execution);
  const Scores votes = network.predict(letters);
  for (int i = 0; i < letters.count(); ++i) {
    std::printf("%s is %s by: %.3f\n", kNamesOfLetters.at(i), kNamesOfLetters.at(votes.label(i)),
                std::abs(votes.row(i)[0] - votes.row(i)[1]));
  }
}
