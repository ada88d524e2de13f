// Seeded models, data and recipes, and the comparison of whole runs with the reference.
#pragma once

#include <gtest/gtest.h>

#include <ostream>
#include <string>

#include <flashcnn/trainer.hpp>

namespace flashcnn::testing {

// 8-bit noise around a pattern per class, so that there is something to learn.
Dataset patterned_data(ImageShape shape, int classes, int train, int test, unsigned seed = 1);

// A short run: a few steps, of which each epoch's last is short.
struct TrainingCase {
  std::string model;
  Dataset data;
  Recipe recipe;

  [[nodiscard]] Trainer trainer(const Execution& execution) const;
};

std::ostream& operator<<(std::ostream& out, const TrainingCase& run);

// A preset on MNIST's shape.
TrainingCase preset_case(std::string_view preset, int samples, int batch);
// Draws from every layer, option, loss, optimizer and schedule, and from both kinds of data.
TrainingCase random_case(unsigned seed);

// Legal orders of layers that `random_case` does not draw.
std::vector<TrainingCase> unusual_cases();

struct Outcome {
  std::vector<float> initial_weights;
  Checkpoint checkpoint;
  Scores test_scores;
};

Outcome run_case(const TrainingCase& run, const Execution& execution);

// Element by element: each epoch's loss, each weight's change and each test score are within
// `tolerance` times the largest of their kind in `expected`.
::testing::AssertionResult tracks(const Outcome& actual, const Outcome& expected, double tolerance);

// For fp32 engines. Sums of up to 10^4 terms differ by about sqrt(10^4) roundoffs of their largest
// term, 6e-6. Cancellation and a few steps of feedback multiply that by up to a hundred.
inline constexpr double kFp32RunTolerance = 1e-3;

// The same bits in weights, optimizer state, losses and scores.
::testing::AssertionResult identical(const Outcome& actual, const Outcome& expected);

}  // namespace flashcnn::testing
