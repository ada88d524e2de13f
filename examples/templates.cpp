// The simplest classifier that is a convolution: one whole-image filter per class, which is that
// class's mean. Beside it, the same ten filters trained, which is logistic regression.
#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

void compare(const Dataset& data, const Execution& execution) {
  const ImageShape shape = data.train.shape();
  const std::string size = std::to_string(shape.rows) + "x" + std::to_string(shape.columns);
  const ImageShape filters{data.classes(), shape.rows, shape.columns};
  const Model model = make_template_model(data);
  const auto report = [&](const char* name, const Scores& scores) {
    std::printf("%s, %s: %.2f%%\n", size.c_str(), name, 100 * scores.accuracy(data.test));
  };

  // The classes with the most foreground answer loudest to everything.
  const Samples means = class_means(data.train);
  Network raw({model, {means.values().begin(), means.values().end()}}, execution);
  // At unit length, only their shapes compete.
  Trainer unit(model, data, {.epochs = 0, .init = Init::class_mean}, execution);
  Trainer trained(Model("logistic", shape, data.classes()), data, recipe_for("logistic"),
                  execution);
  trained.fit();

  if (shape.extent() == kSmall) {
    show("Each class's mean", means);
    show("A test image", data.test.slice(0, 1));
    const Scores scores = unit.predict(data.test.slice(0, 1));
    print("its cross-correlations", scores.values);
    print("their softmax", scores.probabilities(0));
    show("Trained filters also learn where ink should not be", trained.checkpoint().weights,
         filters);
  }
  report("raw means", raw.predict(data.test));
  report("unit-length means", unit.test_scores());
  report("logistic regression", trained.test_scores());
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Dataset data = load_dataset(arguments.data);
  compare(downsample(data), arguments.execution);
  compare(data, arguments.execution);
}
