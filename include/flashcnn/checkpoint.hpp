// Everything about a trained model, in memory. files.hpp saves and loads it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <flashcnn/dataset.hpp>
#include <flashcnn/device.hpp>
#include <flashcnn/model.hpp>
#include <flashcnn/recipe.hpp>

namespace flashcnn {

/// How a model fared on some samples.
struct Metrics {
  int count = 0;
  double loss = 0;   ///< The mean over the samples.
  int mistakes = 0;  ///< Samples whose highest score is not their label's. 0 for real targets.

  /// From 0 to 1; 0 without samples.
  [[nodiscard]] double accuracy() const {
    return count == 0 ? 0 : static_cast<double>(count - mistakes) / count;
  }
};

struct EpochRecord {
  int epoch = 0;       ///< Counted from 1.
  Metrics training{};  ///< As the epoch went, with dropout, shifts and label smoothing.
  double seconds = 0;  ///< Of its training alone.
  std::optional<Metrics> validation{};  ///< At its end, if the recipe holds out samples.
};

/// What a run needs, beyond its weights, to continue exactly.
struct TrainingState {
  std::int64_t step = 0;               ///< Updates made so far.
  std::vector<float> first_moment{};   ///< One per parameter: SGD's velocity, or Adam's mean.
  std::vector<float> second_moment{};  ///< One per parameter; empty for SGD.
  std::uint32_t data_fingerprint = 0;  ///< Tells whether a resumed run has the same samples.
  /// Of the epoch under way, if it was interrupted.
  double loss_sum = 0;
  int mistakes = 0;
  double seconds = 0;
  /// How it was computed, which decides the last bits.
  Backend backend = Backend::cpu;
  EngineKind engine = EngineKind::layered;
  Precision precision = Precision::fp32;
  int processors = 1;
};

/// The arithmetic with which a run trained and tested its model.
struct Arithmetic {
  Backend backend = Backend::cpu;
  EngineKind engine = EngineKind::layered;
  Precision precision = Precision::fp32;

  bool operator==(const Arithmetic&) const = default;
};

/// To predict, a model and its weights are enough; `recipe.loss` says what the scores mean.
struct Checkpoint {
  Model model;
  std::vector<float> weights;              ///< Laid out as `model.parameters()` says.
  std::vector<std::string> class_names{};  ///< As in `Dataset`.
  Recipe recipe{};
  std::vector<EpochRecord> history{};    ///< The finished epochs.
  std::optional<TrainingState> state{};  ///< Without it, the run cannot be resumed.
  DataSource source{};
  /// A `Network` with this engine and precision, on that back end, reproduces the run's test.
  std::optional<Arithmetic> arithmetic{};
};

/// The name of each class that the model can predict: one per output, or two for a single output.
std::vector<std::string> class_names_of(const Checkpoint& checkpoint);

}  // namespace flashcnn
