#include <algorithm>

#include <flashcnn/network.hpp>

#include "host/cli/execution_flags.hpp"
#include "host/cli/format_accuracy.hpp"
#include "host/cli/load_flags.hpp"

namespace flashcnn::cli {
namespace {

// The matrix grows as the square of the classes.
constexpr std::size_t kMaxClassesInText = 64;
constexpr std::size_t kMaxClassesInJson = 2048;

std::optional<double> compute_accuracy(const ClassTally& counts) {
  return counts.count == 0 ? std::nullopt
                           : std::optional(static_cast<double>(counts.right) / counts.count);
}

// Empty if there are too many classes.
std::vector<int> make_confusion_row(const ClassTally& counts, std::size_t classes) {
  if (classes > kMaxClassesInJson) return {};
  std::vector<int> row(classes);
  for (const auto& [predicted, count] : counts.taken_for) row[predicted] = count;
  return row;
}

void print_table(Console& console, std::span<const ClassTally> class_counts,
                 const std::vector<std::string>& names) {
  const std::size_t name_width =
      std::max<std::size_t>(std::ranges::max(names, {}, &std::string::size).size(), 5);
  const std::size_t cell_width = std::max<std::size_t>(
      std::to_string(std::ranges::max(class_counts, {}, &ClassTally::count).count).size(), 4);
  const auto cells = [&](const auto& row) {
    std::string text;
    if (row.size() > kMaxClassesInText) return text;
    for (const auto& cell : row)
      text += fmt::format(" {0:>{1}.{1}}", fmt::to_string(cell), cell_width);
    return text;
  };
  const std::string_view caption = names.size() <= kMaxClassesInText ? "  predicted" : "";
  console.print("{:<{}} {:>8} {:>9}{}{}", "class", name_width, "images", "accuracy", caption,
                cells(names));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto accuracy = compute_accuracy(class_counts[i]);
    console.print("{:<{}} {:>8} {:>9}{:{}}{}", names[i], name_width,
                  format_count(class_counts[i].count),
                  accuracy ? fmt::format("{:.2f}%", 100 * *accuracy) : "-", "", caption.size(),
                  cells(make_confusion_row(class_counts[i], names.size())));
  }
}

class Eval final : public Command {
 public:
  Flags flags() override {
    return concatenate(
        {{text_flag("CHECKPOINT", "", "A checkpoint written by train", checkpoint_),
          text_flag("--data", "D", "A file, a directory or a name (default: the checkpoint's)",
                    data_),
          load_flags_.label_column(), load_flags_.include_training()},
         execution_.flags()});
  }

  bool run(Console& console) override {
    const auto execution = execution_.select_execution_async();
    const Checkpoint checkpoint = load_checkpoint(checkpoint_, CheckpointParts::without_state);
    const Samples labeled_samples = load_test_samples(
        checkpoint, get_data_location(data_, checkpoint), load_flags_.options(console));
    Network network = make_network(checkpoint, execution.get());
    execution_.report(console, network.placement());
    const Evaluation evaluation = network.evaluate(labeled_samples);
    const Metrics metrics = evaluation.get_metrics();
    if (std::isnan(metrics.loss)) throw DataError(checkpoint_ + ": its logits are not finite");
    const std::vector<std::string> names = class_names_of(checkpoint);
    const std::span<const ClassTally> class_counts = evaluation.get_confusion();

    if (!console.json()) print_table(console, class_counts, names);
    console.print("{} of {} images, loss {:.4f}", format_accuracy(evaluation),
                  format_count(metrics.count), metrics.loss);
    std::vector<std::optional<double>> accuracies;
    std::vector<std::vector<int>> confusion;
    for (const ClassTally& counts : class_counts) {
      accuracies.push_back(compute_accuracy(counts));
      if (names.size() <= kMaxClassesInJson)
        confusion.push_back(make_confusion_row(counts, names.size()));
    }
    console.emit(with_placement({{"accuracy", metrics.accuracy()},
                                 {"balanced_accuracy", evaluation.get_balanced_accuracy()},
                                 {"loss", metrics.loss},
                                 {"count", metrics.count},
                                 {"labels", make_json_labels(names)},
                                 {"class_accuracy", accuracies},
                                 {"confusion", confusion}},
                                network.placement()));
    return true;
  }

 private:
  std::string checkpoint_, data_;
  LoadFlags load_flags_;
  ExecutionFlags execution_;
};

}  // namespace

std::unique_ptr<Command> make_eval() { return std::make_unique<Eval>(); }

}  // namespace flashcnn::cli
