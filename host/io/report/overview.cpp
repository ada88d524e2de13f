// What the model is, and how its training went.
#include <algorithm>
#include <array>

#include <flashcnn/names.hpp>

#include "host/io/report/chart.hpp"
#include "host/io/report/inline_images.hpp"
#include "host/io/report/sections.hpp"

namespace flashcnn::report {
namespace {

constexpr int kBannerImages = 16;
constexpr std::size_t kMaxEpochs = 200;

Html statistic(std::string_view value, std::string_view meaning) {
  return Html("<li><b>{}</b> {}</li>", value, meaning);
}

std::string describe(const Recipe& recipe) {
  std::string text = fmt::format(
      "Loss {}; {} at a learning rate of {:g}, {} schedule; batches of {}; first weights {}; seed "
      "{}",
      name_of(recipe.loss), name_of(recipe.optimizer), recipe.learning_rate,
      name_of(recipe.schedule), recipe.batch, name_of(recipe.init), recipe.seed);
  const auto append_if_nonzero = [&](std::string_view name, double value) {
    if (value != 0) text += fmt::format("; {} {:g}", name, value);
  };
  append_if_nonzero("momentum", recipe.momentum);
  append_if_nonzero("weight decay", recipe.weight_decay);
  append_if_nonzero("label smoothing", recipe.label_smoothing);
  append_if_nonzero("shift", recipe.shift);
  return text + ".";
}

// An even spread, with the first and the last.
std::vector<EpochRecord> thin_out(const std::vector<EpochRecord>& history) {
  if (history.size() <= kMaxEpochs) return history;
  std::vector<EpochRecord> kept;
  kept.reserve(kMaxEpochs);
  for (std::size_t i = 0; i < kMaxEpochs; ++i) {
    kept.push_back(history[i * (history.size() - 1) / (kMaxEpochs - 1)]);
  }
  return kept;
}

std::array<Series, 3> curves(std::span<const EpochRecord> epochs, const Metrics& test,
                             double (*measure)(const Metrics&)) {
  Series training{"training"};
  Series validation{"validation"};
  for (const EpochRecord& record : epochs) {
    training.points.push_back({record.epoch, measure(record.training)});
    if (record.validation) validation.points.push_back({record.epoch, measure(*record.validation)});
  }
  return {training, validation, Series{"test", {{epochs.back().epoch, measure(test)}}}};
}

Html epoch_table(std::span<const EpochRecord> epochs) {
  const auto cells = [](const Metrics& metrics) {
    return Html("<td>{:.4f}</td><td>{} of {}</td>", metrics.loss, grouped(metrics.mistakes),
                grouped(metrics.count));
  };
  Html rows;
  for (const EpochRecord& record : epochs) {
    rows += Html("<tr><th>{}</th><td>{:.3g}</td>{}{}</tr>\n", record.epoch, record.seconds,
                 cells(record.training), record.validation ? cells(*record.validation) : Html());
  }
  return Html(
      "<details><summary>The numbers</summary><div class='card scroll'><table><tr><th>Epoch</th>"
      "<th>Seconds</th><th>Loss</th><th>Mistakes</th>{}</tr>{}</table></div></details>",
      epochs.back().validation ? Html("<th>Validation loss</th><th>Validation mistakes</th>")
                               : Html(),
      rows);
}

}  // namespace

Html headline(const ReportInputs& inputs) {
  const auto& [checkpoint, test, evaluation, misclassifications, options, metrics, class_names] =
      inputs;
  Html banner;
  for (int i = 0; i < std::min(test.count(), kBannerImages); ++i) {
    banner += photograph(test.input(i), test.shape(), class_names[test.labels()[i]]);
  }
  double seconds = 0;
  for (const EpochRecord& record : checkpoint.history) seconds += record.seconds;

  Html statistics = statistic(percent(metrics.accuracy()), "test accuracy");
  if (evaluation.is_imbalanced()) {
    statistics += statistic(percent(evaluation.get_balanced_accuracy()), "balanced accuracy");
  }
  statistics += statistic(grouped(metrics.mistakes), "wrong of " + grouped(metrics.count));
  statistics += statistic(grouped(checkpoint.model.parameter_count()), "parameters");
  statistics += statistic(fmt::format("{:.{}f} s", seconds, seconds < 1 ? 3 : 1),
                          "to train " + counted(std::ssize(checkpoint.history), "epoch"));
  return Html(
      "<h1>{}</h1><p class='lead'>{} classes, tested on {}{}{}.</p>"
      "<div class='banner'>{}</div><ul class='statistics'>{}</ul>\n",
      options.title, grouped(std::ssize(class_names)), counted(test.count(), "image"),
      options.data_name.empty() ? "" : " of ", options.data_name, banner, statistics);
}

Html model_section(const ReportInputs& inputs) {
  const Model& model = inputs.checkpoint.model;
  Html rows("<tr><th><code>input</code></th><td>{}</td><td></td><td></td></tr>\n",
            dimensions(model.input()));
  for (const Layer& layer : model.layers()) {
    const std::int64_t products = std::int64_t{layer.output.size()} * layer.fan_in();
    rows += Html("<tr><th><code>{}</code></th><td>{}</td><td>{}</td><td>{}</td></tr>\n",
                 to_string(layer), dimensions(layer.output),
                 layer.has_weights() ? grouped(layer.parameter_count()) : "",
                 layer.has_weights() ? grouped(products) : "");
  }
  return section(
      "model", "The model", describe(inputs.checkpoint.recipe),
      Html("<div class='card scroll'><table><tr><th>Layer</th><th>Output</th><th>Parameters</th>"
           "<th>Products</th></tr>\n{}</table></div>",
           rows));
}

Html training_section(const ReportInputs& inputs) {
  const std::vector<EpochRecord> epochs = thin_out(inputs.checkpoint.history);
  if (epochs.empty()) return section("training", "Training", "No epoch has been completed.", {});
  const auto loss = [](const Metrics& metrics) { return metrics.loss; };
  const auto wrong = [](const Metrics& metrics) { return 100 * (1 - metrics.accuracy()); };
  std::string lead =
      "Training figures are means over an epoch, taken while the weights were changing and with "
      "any "
      "dropout, shifts and label smoothing. The test figure is of the final weights.";
  if (epochs.size() < inputs.checkpoint.history.size()) {
    lead += fmt::format(" An even spread of {} epochs is shown.", epochs.size());
  }
  return section(
      "training", "Training", lead,
      Html("<div class='pair'>{}{}</div>{}",
           chart("Loss", "", curves(epochs, inputs.metrics, loss)),
           chart("Mistakes", "%", curves(epochs, inputs.metrics, wrong)), epoch_table(epochs)));
}

}  // namespace flashcnn::report
