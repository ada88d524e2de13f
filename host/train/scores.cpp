#include <algorithm>
#include <cmath>
#include <numeric>

#include <flashcnn/network.hpp>

#include "common/loss.hpp"
#include "host/core/finite.hpp"
#include "host/core/require.hpp"
#include "host/train/predictor.hpp"

namespace flashcnn {
namespace {

void require_scores_fit(const Scores& scores, const Samples& truth) {
  require(truth.count() == scores.count(), "there are scores for {} samples, not {}",
          scores.count(), truth.count());
  require_truth_fits(scores.outputs, truth);
}

int count_mistakes(const Scores& scores, const Samples& truth) {
  require_scores_fit(scores, truth);
  int mistakes = 0;
  const float* row = scores.values.data();
  for (const std::int32_t label : truth.labels()) {
    mistakes += predicted_class(row, scores.outputs, scores.loss) != label ? 1 : 0;
    row += scores.outputs;
  }
  return mistakes;
}

void accumulate_confusion(const Scores& scores, const Samples& labeled_samples,
                          std::vector<ClassTally>& confusion) {
  require_scores_fit(scores, labeled_samples);
  confusion.resize(std::max<std::size_t>(confusion.size(), std::max(scores.outputs, 2)));
  for (int sample = 0; const std::int32_t label : labeled_samples.labels()) {
    const int predicted = scores.label(sample++);
    ++confusion[label].count;
    ++confusion[label].taken_for[predicted];
    confusion[label].right += predicted == label ? 1 : 0;
  }
}

}  // namespace

std::span<const float> Scores::row(int sample) const {
  require(in_range(sample, count()), "there is no sample {} among {}", sample, count());
  return std::span(values).subspan(static_cast<std::size_t>(sample) * outputs, outputs);
}

int Scores::label(int sample) const { return predicted_class(row(sample).data(), outputs, loss); }

std::vector<float> Scores::probabilities(int sample) const {
  const std::span<const float> scores = row(sample);
  const float peak = std::ranges::max(scores);
  double total = 0;
  for (const float score : scores) total += std::exp(score - peak);
  std::vector<float> result;
  result.reserve(scores.size());
  for (const float score : scores) {
    result.push_back(loss == Loss::softmax   ? static_cast<float>(std::exp(score - peak) / total)
                     : loss == Loss::sigmoid ? sigmoid(score)
                                             : std::clamp(score, 0.0F, 1.0F));
  }
  if (outputs == 1) result.insert(result.begin(), 1 - result.front());
  return result;
}

std::vector<int> Scores::ranking(int sample, int most) const {
  const std::span<const float> scores = row(sample);
  const int first = label(sample);
  std::vector<int> classes(std::max(outputs, 2));
  std::iota(classes.begin(), classes.end(), 0);
  std::swap(classes.front(), classes[first]);
  const auto end = classes.begin() + std::clamp<std::ptrdiff_t>(most, 0, std::ssize(classes));
  if (outputs > 1 && most > 1) {
    std::partial_sort(classes.begin() + 1, end, classes.end(), [&](int a, int b) {
      return scores[a] == scores[b] ? a < b : scores[a] > scores[b];
    });
  }
  return {classes.begin(), end};
}

Metrics Scores::metrics(const Samples& truth) const {
  Metrics metrics{.count = count(), .mistakes = count_mistakes(*this, truth)};
  const SampleArrays arrays = host_arrays(truth);
  for (int sample = 0; sample < count(); ++sample) {
    metrics.loss +=
        sample_loss(SerialReducer{}, {.outputs = outputs, .loss = loss}, row(sample).data(),
                    Truth::of(arrays.labels, arrays.targets, outputs, sample),
                    [](int /*output*/, float /*gradient*/) {});
  }
  metrics.loss /= std::max(count(), 1);
  return metrics;
}

double Scores::accuracy(const Samples& truth) const {
  return Metrics{.count = count(), .mistakes = count_mistakes(*this, truth)}.accuracy();
}

std::vector<ClassTally> Scores::tally(const Samples& truth) const {
  std::vector<ClassTally> confusion;
  accumulate_confusion(*this, truth, confusion);
  return confusion;
}

void Evaluation::add(const Scores& scores, const Samples& labeled_samples) {
  const Metrics chunk = scores.metrics(labeled_samples);
  sums_.count += chunk.count;
  sums_.loss += chunk.loss * chunk.count;
  sums_.mistakes += chunk.mistakes;
  accumulate_confusion(scores, labeled_samples, confusion_);
  has_finite_scores_ = has_finite_scores_ && all_finite(scores.values);
}

Metrics Evaluation::get_metrics() const {
  return {sums_.count, sums_.loss / std::max(sums_.count, 1), sums_.mistakes};
}

double Evaluation::get_balanced_accuracy() const {
  double sum = 0;
  int class_count = 0;
  for (const ClassTally& row : confusion_) {
    if (row.count == 0) continue;
    sum += static_cast<double>(row.right) / row.count;
    ++class_count;
  }
  return sum / std::max(class_count, 1);
}

bool Evaluation::is_imbalanced() const {
  int max_count = 0;
  for (const ClassTally& row : confusion_) max_count = std::max(max_count, row.count);
  return std::ranges::any_of(confusion_, [&](const ClassTally& row) {
    return row.count > 0 && max_count >= 1.5 * row.count;
  });
}

}  // namespace flashcnn
