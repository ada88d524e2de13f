#include "host/core/limit_samples.hpp"

#include <algorithm>
#include <numeric>

namespace flashcnn {
namespace {

std::vector<double> count_classes(const Samples& samples) {
  std::vector<double> counts(samples.classes());
  for (const std::int32_t label : samples.labels()) ++counts[label];
  return counts;
}

}  // namespace

bool is_grouped_by_class(const Samples& samples) {
  const auto labels = samples.labels();
  const auto total = static_cast<double>(labels.size());
  double expected_changes = 0;
  for (const double count : count_classes(samples)) expected_changes += count * (1 - count / total);
  int changes = 0;
  for (std::size_t i = 1; i < labels.size(); ++i) changes += labels[i] != labels[i - 1] ? 1 : 0;
  return 3 * changes < 2 * expected_changes;
}

Samples limit_samples(const Samples& samples, int count, bool is_stratified) {
  // A copy releases the other samples' memory, which is worth its time only if they are many.
  if (count >= samples.count() || (!is_stratified && count > samples.count() / 2)) {
    return samples.slice(0, count);
  }
  std::vector<int> indices(samples.count());
  std::iota(indices.begin(), indices.end(), 0);
  if (is_stratified) {
    const std::vector<double> counts = count_classes(samples);
    std::vector<int> seen_counts(counts.size());
    std::vector<double> quantiles;  // Of each sample within its class.
    for (const int label : samples.labels())
      quantiles.push_back(seen_counts[label]++ / counts[label]);
    std::ranges::stable_sort(indices, {}, [&](int index) { return quantiles[index]; });
  }
  indices.resize(count);
  std::ranges::sort(indices);
  return samples.select(indices);
}

}  // namespace flashcnn
