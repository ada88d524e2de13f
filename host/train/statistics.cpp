#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <flashcnn/statistics.hpp>

#include "host/core/require.hpp"

namespace flashcnn {
namespace {

// Of cos(x)^power from 0 to `angle`, by the reduction formula.
double cosine_power_integral(int power, double angle) {
  const double cosine = std::cos(angle);
  const bool odd = power % 2 == 1;
  double integral = odd ? std::sin(angle) : angle;
  double boundary = std::sin(angle) * (odd ? cosine * cosine : cosine);
  for (int n = odd ? 3 : 2; n <= power; n += 2) {
    integral = (boundary + (n - 1) * integral) / n;
    boundary *= cosine * cosine;
  }
  return integral;
}

// The bound that Student's |t| stays below with that probability. With t = sqrt(freedom) tan(x),
// the density of x is proportional to cos(x)^(freedom - 1).
double student_bound(double probability, int freedom) {
  double low = 0;
  double high = std::numbers::pi / 2;
  const double wanted = probability * cosine_power_integral(freedom - 1, high);
  for (int bit = 0; bit < std::numeric_limits<double>::digits; ++bit) {
    const double middle = std::midpoint(low, high);
    (cosine_power_integral(freedom - 1, middle) < wanted ? low : high) = middle;
  }
  return std::sqrt(freedom) * std::tan(high);
}

struct Setting {
  SettingSummary summary;
  std::vector<double> validation{}, test{};
};

Setting& setting_of(Recipe recipe, std::vector<Setting>& settings) {
  recipe.seed = 0;
  // A setting's runs mostly follow each other.
  const auto found = std::find_if(settings.rbegin(), settings.rend(), [&](const Setting& setting) {
    return setting.summary.recipe == recipe;
  });
  return found != settings.rend() ? *found : settings.emplace_back(Setting{{recipe}});
}

// Otherwise one lucky survivor would put a setting that mostly diverges first.
double validation_score(const SettingSummary& setting) {
  const Estimate& accuracy = setting.validation_accuracy;
  return accuracy.count == 0 ? 0 : accuracy.mean * accuracy.count / setting.runs;
}

}  // namespace

Estimate estimate_mean(std::span<const double> sample) {
  Estimate estimate{.count = static_cast<int>(sample.size())};
  if (estimate.count < 1) return estimate;
  estimate.mean = std::accumulate(sample.begin(), sample.end(), 0.0) / estimate.count;
  if (estimate.count < 2) return estimate;
  double squares = 0;
  for (const double value : sample) squares += (value - estimate.mean) * (value - estimate.mean);
  const int freedom = estimate.count - 1;
  estimate.deviation = std::sqrt(squares / freedom);
  estimate.margin = student_bound(0.95, freedom) * estimate.deviation / std::sqrt(estimate.count);
  return estimate;
}

std::vector<SettingSummary> summarise_sweep(std::span<const Recipe> recipes,
                                            std::span<const RunResult> results) {
  // So that not even the last bit of a sum depends on which run finished first.
  std::vector<RunResult> in_order(results.begin(), results.end());
  std::ranges::sort(in_order, {}, &RunResult::run);
  std::vector<Setting> settings;
  for (const RunResult& result : in_order) {
    require(result.run >= 0 && result.run < std::ssize(recipes), "there is no recipe for run {}",
            result.run);
    Setting& setting = setting_of(recipes[result.run], settings);
    ++setting.summary.runs;
    if (result.diverged) ++setting.summary.diverged;
    if (result.validation_accuracy) setting.validation.push_back(*result.validation_accuracy);
    if (result.test_accuracy) setting.test.push_back(*result.test_accuracy);
  }

  std::vector<SettingSummary> summaries;
  for (auto& [summary, validation, test] : settings) {
    summary.validation_accuracy = estimate_mean(validation);
    summary.test_accuracy = estimate_mean(test);
    summaries.push_back(summary);
  }
  if (std::ranges::all_of(recipes, [](const Recipe& recipe) { return recipe.validation > 0; })) {
    std::ranges::stable_sort(summaries, std::greater(), validation_score);
    for (int rank = 1; SettingSummary& summary : summaries) summary.rank = rank++;
  }
  return summaries;
}

}  // namespace flashcnn
