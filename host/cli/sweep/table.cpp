#include "host/cli/sweep/table.hpp"

#include <fmt/format.h>

#include <cmath>

namespace flashcnn::cli {
namespace {

constexpr std::string_view kRunColumns = "{:>10} {:>12} {:>6} {:>9}{} {:>9}{}";
constexpr std::string_view kSettingColumns = "{}{:>10} {:>12} {:>6}{} {:>9} {:>9}  {}{}";

std::string format_percent(std::optional<double> fraction) {
  return fraction && !std::isnan(*fraction) ? fmt::format("{:.2f}%", 100 * *fraction) : "-";
}

std::string validation_cell(const Recipe& recipe, std::string_view text) {
  return recipe.validation > 0 ? fmt::format(" {:>11}", text) : "";
}

std::optional<std::vector<double>> interval(const Estimate& estimate) {
  if (std::isnan(estimate.margin)) return std::nullopt;
  return std::vector{estimate.mean - estimate.margin, estimate.mean + estimate.margin};
}

void print_setting(Console& console, const SettingSummary& setting, const Json& more) {
  const Recipe& recipe = setting.recipe;
  const Estimate& test = setting.test_accuracy;
  const Estimate& validation = setting.validation_accuracy;
  const auto bounds = interval(test);
  console.print(
      kSettingColumns, setting.rank ? fmt::format("{:>4} ", *setting.rank) : "",
      recipe.learning_rate, recipe.weight_decay, setting.runs,
      validation_cell(recipe, format_percent(validation.mean)), format_percent(test.mean),
      format_percent(test.deviation),
      bounds ? format_percent(bounds->front()) + " to " + format_percent(bounds->back()) : "-",
      setting.diverged > 0 ? fmt::format("  ({} diverged)", setting.diverged) : "");
  Json line = {{"lr", recipe.learning_rate},
               {"weight_decay", recipe.weight_decay},
               {"seeds", setting.runs},
               {"diverged_seeds", setting.diverged},
               {"mean", test.mean},
               {"std", test.deviation},
               {"ci95", bounds}};
  if (setting.rank) {
    line.update(Json{{"validation_mean", validation.mean},
                     {"validation_std", validation.deviation},
                     {"validation_ci95", interval(validation)},
                     {"rank", *setting.rank}});
  }
  line.update(more);
  console.emit(line);
}

}  // namespace

void print_run_heading(Console& console, const Recipe& recipe) {
  console.print("");
  console.print(kRunColumns, "lr", "weight decay", "seed", "loss",
                validation_cell(recipe, "validation"), "test", "");
}

void print_run(Console& console, const Recipe& recipe, const RunResult& result, bool resumed) {
  const std::string loss = result.loss ? fmt::format("{:.4g}", *result.loss) : "-";
  console.print(kRunColumns, recipe.learning_rate, recipe.weight_decay, recipe.seed,
                result.diverged ? "diverged" : loss,
                validation_cell(recipe, format_percent(result.validation_accuracy)),
                format_percent(result.test_accuracy), resumed ? "  (earlier)" : "");
  Json line = {{"seed", recipe.seed},
               {"lr", recipe.learning_rate},
               {"weight_decay", recipe.weight_decay},
               {"test_accuracy", result.test_accuracy},
               {"loss", result.loss},
               {"diverged", result.diverged},
               {"resumed", resumed}};
  if (recipe.validation > 0) line["validation_accuracy"] = result.validation_accuracy;
  console.emit(line);
}

void print_settings(Console& console, std::span<const SettingSummary> settings,
                    const Json& totals) {
  const SettingSummary& first = settings.front();
  console.print("");
  console.print(kSettingColumns, first.rank ? "rank " : "", "lr", "weight decay", "seeds",
                validation_cell(first.recipe, "validation"), "test mean", "deviation",
                "95% interval", "");
  for (const SettingSummary& setting : settings) {
    print_setting(console, setting, &setting == &settings.back() ? totals : Json::object());
  }
  if (!first.rank && settings.size() > 1) {
    console.print("not ranked; --validation X holds out training images to rank on");
  }
}

}  // namespace flashcnn::cli
