// Inference.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include <flashcnn/checkpoint.hpp>
#include <flashcnn/dataset.hpp>
#include <flashcnn/device.hpp>
#include <flashcnn/model.hpp>

namespace flashcnn {

/// How the samples of one class fared: its row of the confusion matrix.
struct ClassTally {
  int count = 0;
  int right = 0;
  std::map<int, int> taken_for{};  ///< Samples by predicted class, without the zeros.
};

/// A model's raw outputs for some samples, and what they mean under the loss it was trained with.
struct Scores {
  int outputs = 1;
  Loss loss = Loss::softmax;
  std::vector<float> values{};  ///< [count, outputs].

  [[nodiscard]] int count() const { return static_cast<int>(values.size() / outputs); }
  /// This and the next three throw `InvalidArgument` if there is no such sample.
  [[nodiscard]] std::span<const float> row(int sample) const;
  /// The class with the highest score. A single output decides between classes 0 and 1.
  [[nodiscard]] int label(int sample) const;
  /// By class: the softmax, the sigmoids or, for `mse`, the scores limited to [0, 1].
  [[nodiscard]] std::vector<float> probabilities(int sample) const;
  /// Up to `most` classes, from `label` down.
  [[nodiscard]] std::vector<int> ranking(int sample, int most) const;

  /// These throw `InvalidArgument` unless `truth` has a fitting label or target for each row.
  [[nodiscard]] Metrics metrics(const Samples& truth) const;
  /// Without the cost of the loss.
  [[nodiscard]] double accuracy(const Samples& truth) const;
  /// By class. All are empty for real targets.
  [[nodiscard]] std::vector<ClassTally> tally(const Samples& truth) const;
};

/// Metrics and a confusion matrix, accumulated chunk by chunk so that no scores need be kept.
class Evaluation {
 public:
  /// Throws as `Scores::metrics` does.
  void add(const Scores& scores, const Samples& labeled_samples);

  [[nodiscard]] Metrics get_metrics() const;
  /// As `Scores::tally`.
  [[nodiscard]] std::span<const ClassTally> get_confusion() const { return confusion_; }
  [[nodiscard]] bool has_finite_scores() const { return has_finite_scores_; }
  /// The mean of the accuracies of the classes that have samples; 0 if none has.
  [[nodiscard]] double get_balanced_accuracy() const;
  /// Whether one class has at least 1.5 times the samples of another that has any.
  [[nodiscard]] bool is_imbalanced() const;

 private:
  Metrics sums_;  // Its loss is the sum over the samples.
  std::vector<ClassTally> confusion_;
  bool has_finite_scores_ = true;
};

/// How many samples to predict at once for their inputs and scores to take bounded memory.
int get_chunk_size(const Model& model);

struct Predictor;

/// A model with fixed weights on a device. Use it from one thread at a time.
class Network {
 public:
  /// Keeps no hold on `checkpoint`. Unless `execution` asks for another precision, it is fp32.
  /// Throws `InvalidArgument` if the weights do not fit the model, and `DeviceError` if `execution`
  /// cannot be met.
  explicit Network(const Checkpoint& checkpoint, const Execution& execution = {});
  Network(Network&&) noexcept;
  Network& operator=(Network&&) noexcept;
  ~Network();

  /// Dropout is off. The samples need not fit the device's memory. Throws `InvalidArgument` if
  /// their shape is not the model's.
  Scores predict(const Samples& samples);
  /// Unlike `predict`, it takes no memory in proportion to samples times outputs.
  Evaluation evaluate(const Samples& labeled_samples);

  [[nodiscard]] const Placement& placement() const;

 private:
  std::unique_ptr<Predictor> predictor_;
};

/// The output of every layer for one input, with dropout off. Throws `InvalidArgument` unless
/// `weights` and `input` fit the model.
std::vector<std::vector<float>> trace(const Model& model, std::span<const float> weights,
                                      std::span<const float> input,
                                      const Device& device = Device::reference());

}  // namespace flashcnn
