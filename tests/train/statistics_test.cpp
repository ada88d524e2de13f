#include <gtest/gtest.h>

#include <cmath>

#include <flashcnn/error.hpp>
#include <flashcnn/statistics.hpp>

namespace flashcnn {
namespace {

TEST(Estimate, HasTheMeanAndTheSampleDeviation) {
  const Estimate estimate = estimate_mean(std::vector{1.0, 4.0, 7.0});
  EXPECT_EQ(estimate.mean, 4);
  EXPECT_EQ(estimate.deviation, 3);
  EXPECT_TRUE(std::isnan(estimate_mean({}).mean));
  EXPECT_TRUE(std::isnan(estimate_mean(std::vector{1.0}).margin));
}

TEST(Estimate, MarginFollowsTheTableOfStudentsT) {
  for (const auto& [freedom, t] :
       {std::pair{1, 12.706}, {2, 4.303}, {3, 3.182}, {4, 2.776}, {9, 2.262}, {99'999, 1.960}}) {
    std::vector<double> sample(freedom + 1);
    sample.front() = 1;
    const Estimate estimate = estimate_mean(sample);
    EXPECT_NEAR(estimate.margin / estimate.deviation * std::sqrt(estimate.count), t, 0.0005);
  }
}

TEST(SummariseSweep, RanksOnValidationAloneAndHoldsDivergenceAgainstASetting) {
  std::vector<Recipe> recipes;
  for (const double rate : {1, 2, 3}) {
    for (const unsigned seed : {0U, 1U}) {
      recipes.push_back({.learning_rate = rate, .validation = 0.1, .seed = seed});
    }
  }
  const std::vector<RunResult> results = {
      {5, false, {}, 0.75, 0.25}, {0, false, {}, 1.0, 1.0}, {1, true},
      {2, false, {}, 0.6, 0.9},   {3, false, {}, 0.6, 0.9}, {4, false, {}, 0.75, 0.5}};
  const auto settings = summarise_sweep(recipes, results);
  ASSERT_EQ(settings.size(), 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(settings[i].rank, i + 1);
    EXPECT_EQ(settings[i].recipe.learning_rate, 3 - i);
  }
  EXPECT_EQ(settings[0].test_accuracy.mean, 0.375);
  EXPECT_EQ(settings[2].diverged, 1);
  EXPECT_EQ(settings[2].test_accuracy.mean, 1);
  EXPECT_THROW(summarise_sweep(std::span(recipes).first(5), results), InvalidArgument);
}

}  // namespace
}  // namespace flashcnn
