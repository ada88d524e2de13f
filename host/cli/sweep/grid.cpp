#include "host/cli/sweep/grid.hpp"

#include <algorithm>
#include <limits>

#include <flashcnn/model.hpp>

namespace flashcnn::cli {
namespace {

constexpr int kMaxRuns = 100'000;

void take_list(Flag& flag, double Recipe::* member, std::vector<double>& values) {
  flag.value_name = "X,X...";
  flag.set = [member, &values](const std::string& text) {
    values.clear();
    for (const std::string& item : split(text, ',')) {
      Recipe trial;
      trial.*member = parse<double>(item);
      validate(trial);
      // Its runs would be the same ones again, and narrow the interval for nothing.
      if (std::ranges::count(values, trial.*member) > 0) {
        throw InvalidArgument(fmt::format("{} is in the list twice", item));
      }
      values.push_back(trial.*member);
    }
  };
}

std::vector<double> get_values_or_default(const std::vector<double>& given, double value) {
  return given.empty() ? std::vector{value} : given;
}

}  // namespace

Flags GridFlags::extend(Flags flags) {
  for (Flag& flag : flags) {
    if (flag.name == "--lr") take_list(flag, &Recipe::learning_rate, learning_rates_);
    if (flag.name == "--weight-decay") take_list(flag, &Recipe::weight_decay, weight_decays_);
  }
  flags.push_back({"--seeds", "N", "Runs of each setting, with seeds that count up from --seed",
                   [this](const std::string& text) { seeds_ = parse_positive(text); }});
  return flags;
}

void GridFlags::check_size() const {
  const std::size_t settings = get_values_or_default(learning_rates_, 0).size() *
                               get_values_or_default(weight_decays_, 0).size();
  if (settings > static_cast<std::size_t>(kMaxRuns / seeds_)) {
    throw InvalidArgument(fmt::format("a sweep has at most {} runs", format_count(kMaxRuns)));
  }
}

std::vector<Recipe> GridFlags::recipes(const Recipe& base) const {
  if (base.seed > std::numeric_limits<decltype(base.seed)>::max() - (seeds_ - 1)) {
    throw InvalidArgument(fmt::format("--seed is too large to count {} seeds up from", seeds_));
  }
  std::vector<Recipe> recipes;
  for (const double learning_rate : get_values_or_default(learning_rates_, base.learning_rate)) {
    for (const double weight_decay : get_values_or_default(weight_decays_, base.weight_decay)) {
      for (int i = 0; i < seeds_; ++i) {
        Recipe& recipe = recipes.emplace_back(base);
        recipe.learning_rate = learning_rate;
        recipe.weight_decay = weight_decay;
        recipe.seed += i;
      }
    }
  }
  return recipes;
}

std::string GridFlags::describe(const Recipe& base) const {
  return fmt::format("lr {}; weight decay {}; seeds {} to {}",
                     fmt::join(get_values_or_default(learning_rates_, base.learning_rate), ", "),
                     fmt::join(get_values_or_default(weight_decays_, base.weight_decay), ", "),
                     base.seed, base.seed + seeds_ - 1);
}

}  // namespace flashcnn::cli
