#include "tests/support/training.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <flashcnn/names.hpp>

#include "tests/support/random_int_generator.hpp"

namespace flashcnn::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

std::string random_activation(RandomIntGenerator& rng) {
  return std::array{"", "relu ", "relu ", "tanh ", "sigmoid "}.at(rng(0, 4));
}

std::string random_dropout(RandomIntGenerator& rng) {
  return rng.one_in(4) ? "dropout(0.25) " : "";
}

std::string random_conv(RandomIntGenerator& rng) {
  const int filters = rng(1, 19);
  const Extent window = rng.extent(1, 4);
  const int stride = rng.one_in(4) ? 2 : 1;
  const int pad = rng(0, 2);
  return fmt::format("conv({},{}x{},stride={},pad={},bias={:d}) ", filters, window.rows,
                     window.columns, stride, pad, !rng.one_in(4));
}

std::string random_pool(RandomIntGenerator& rng) {
  const char* kind = rng.one_in(2) ? "maxpool" : "avgpool";
  const int window = rng(2, 3);
  const int stride = rng(1, 2);
  const int pad = rng(0, 1);
  return fmt::format("{}({},stride={},pad={},ceil={}) ", kind, window, stride, pad, rng(0, 1));
}

std::string random_layers(RandomIntGenerator& rng, int outputs) {
  std::string text = rng.one_in(8) ? "dropout(0.1) " : "";
  for (int blocks = rng.one_in(6) ? 0 : rng(1, 3); blocks > 0; --blocks) {
    text += random_conv(rng);
    if (rng.one_in(2)) {
      text += rng.one_in(4) ? "maxpool(2) relu " : "relu maxpool(2) ";
    } else {
      text += random_activation(rng);
      if (rng.one_in(2)) text += random_pool(rng);
      if (rng.one_in(4)) text += random_activation(rng);
    }
    text += random_dropout(rng);
  }
  text += "flatten ";
  for (int hidden = rng(0, 2); hidden > 0; --hidden) {
    const int units = rng(3, 37);
    text += fmt::format("dense({},bias={:d}) ", units, !rng.one_in(4));
    text += random_activation(rng);
    text += random_dropout(rng);
  }
  return text + fmt::format("dense({})", outputs) + (rng.one_in(8) ? " tanh" : "");
}

Samples with_real_targets(const Samples& samples, int outputs) {
  std::vector<float> values;
  std::vector<float> targets;
  for (int i = 0; i < samples.count(); ++i) {
    for (const float x : samples.input(i)) values.push_back(2 * x - 1);
    for (int j = 0; j < outputs; ++j) targets.push_back(j == samples.labels()[i] ? 0.75F : 0.125F);
  }
  return Samples::with_targets(samples.shape(), values, targets);
}

AssertionResult within(std::string_view what, const std::vector<double>& actual,
                       const std::vector<double>& expected, double tolerance, double floor = 0) {
  if (actual.size() != expected.size()) return AssertionFailure() << what << " has another size";
  double largest = 0;
  for (const double x : expected) largest = std::max(largest, std::abs(x));
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * largest + floor) continue;
    return AssertionFailure() << what << "[" << i << "] is " << actual[i] << ", not " << expected[i]
                              << "; the largest is " << largest;
  }
  return AssertionSuccess();
}

std::vector<double> losses(const Outcome& outcome) {
  std::vector<double> all;
  for (const EpochRecord& record : outcome.checkpoint.history) all.push_back(record.training.loss);
  return all;
}

std::vector<double> scores(const Outcome& outcome) {
  return {outcome.test_scores.values.begin(), outcome.test_scores.values.end()};
}

std::vector<double> change(const Outcome& outcome, const Parameter& parameter) {
  std::vector<double> all;
  for (int i = parameter.offset; i < parameter.offset + parameter.count; ++i) {
    all.push_back(double{outcome.checkpoint.weights[i]} - outcome.initial_weights[i]);
  }
  return all;
}

}  // namespace

Dataset patterned_data(ImageShape shape, int classes, int train, int test, unsigned seed) {
  RandomIntGenerator rng(seed);
  std::vector<int> patterns(static_cast<std::size_t>(classes) * shape.size());
  std::ranges::generate(patterns, [&] { return rng.one_in(3) ? 160 : 0; });
  const auto draw = [&](int count) {
    std::vector<std::uint8_t> pixels;
    std::vector<std::int32_t> labels;
    for (int i = 0; i < count; ++i) {
      labels.push_back(i < classes ? classes - 1 - i : rng(0, classes - 1));
      for (int j = 0; j < shape.size(); ++j) {
        pixels.push_back(patterns[labels.back() * shape.size() + j] + rng(0, 95));
      }
    }
    return Samples(shape, pixels, labels);
  };
  return {draw(train), draw(test)};
}

Trainer TrainingCase::trainer(const Execution& execution) const {
  return {Model(model, data.train.shape(), data.classes()), data, recipe, execution};
}

std::ostream& operator<<(std::ostream& out, const TrainingCase& run) {
  return out << run.model << " on " << run.data.train.count() << " of "
             << to_string(run.data.train.shape()) << ", batch " << run.recipe.batch << ", "
             << name_of(run.recipe.loss) << ", " << name_of(run.recipe.optimizer);
}

TrainingCase preset_case(std::string_view preset, int samples, int batch) {
  return {std::string(preset),
          patterned_data({1, 28, 28}, 10, samples, 3),
          {.batch = batch, .optimizer = Optimizer::sgd, .learning_rate = 0.02, .momentum = 0.9}};
}

TrainingCase random_case(unsigned seed) {
  RandomIntGenerator rng(seed);
  const ImageShape shape{rng.one_in(2) ? 1 : rng(2, 3), rng(6, 13), rng(6, 13)};
  const Recipe recipe{
      .epochs = 2,
      .batch = rng(4, 6),
      .loss = static_cast<Loss>(rng.one_in(2) ? 0 : rng(1, 2)),
      .label_smoothing = rng.one_in(2) ? 0.1 : 0,
      .optimizer = static_cast<Optimizer>(seed % 3),
      .learning_rate = seed % 3 == 0 ? 0.03 : 0.003,
      .momentum = rng.one_in(2) ? 0.9 : 0,
      // A tiny epsilon would turn the rounding noise in a zero gradient into a step.
      .epsilon = 1e-2,
      .weight_decay = rng.one_in(2) ? 0.01 : 0,
      .schedule = static_cast<Schedule>(rng(0, 2)),
      .shift = rng(0, 2),
      .shuffle = !rng.one_in(4),
      .seed = seed};
  const int outputs = recipe.loss != Loss::softmax && rng.one_in(3) ? 1 : rng(2, 20);
  Dataset data = patterned_data(shape, std::max(outputs, 2), 7, 3, seed);
  if (rng.one_in(4)) {
    data = {with_real_targets(data.train, outputs), with_real_targets(data.test, outputs)};
  }
  for (;;) {
    try {
      return {to_string(Model(random_layers(rng, outputs), shape)), data, recipe};
    } catch (const InvalidArgument&) {
      continue;  // A window outgrew its input.
    }
  }
}

std::vector<TrainingCase> unusual_cases() {
  std::vector<TrainingCase> cases;
  for (const char* model :
       {"flatten conv(4,3,pad=1) relu dense(3)",
        "avgpool(2,stride=1) conv(3,2) tanh maxpool(3,stride=3000) dropout(0.5)"}) {
    cases.push_back({model, patterned_data({1, 5, 5}, 3, 5, 3), preset_case("mlp", 1, 3).recipe});
  }
  return cases;
}

Outcome run_case(const TrainingCase& run, const Execution& execution) {
  Trainer trainer = run.trainer(execution);
  std::vector<float> initial_weights = trainer.checkpoint().weights;
  trainer.fit();
  return {std::move(initial_weights), trainer.checkpoint(), trainer.test_scores()};
}

AssertionResult tracks(const Outcome& actual, const Outcome& expected, double tolerance) {
  // Each step rounds the stored weight, which is below 1, however small its change.
  const double storage_error = 0x1p-24 * static_cast<double>(expected.checkpoint.state->step);
  if (auto result = within("loss", losses(actual), losses(expected), tolerance); !result) {
    return result;
  }
  for (const Parameter& parameter : expected.checkpoint.model.parameters()) {
    auto result = within("the change of " + parameter.name, change(actual, parameter),
                         change(expected, parameter), tolerance, storage_error);
    if (!result) return result;
  }
  return within("score", scores(actual), scores(expected), tolerance);
}

AssertionResult identical(const Outcome& actual, const Outcome& expected) {
  const Checkpoint& a = actual.checkpoint;
  const Checkpoint& b = expected.checkpoint;
  if (a.weights != b.weights) return AssertionFailure() << "the weights differ";
  if (a.state->first_moment != b.state->first_moment ||
      a.state->second_moment != b.state->second_moment) {
    return AssertionFailure() << "the optimizer state differs";
  }
  if (losses(actual) != losses(expected)) return AssertionFailure() << "the losses differ";
  if (scores(actual) != scores(expected)) return AssertionFailure() << "the scores differ";
  return AssertionSuccess();
}

}  // namespace flashcnn::testing
