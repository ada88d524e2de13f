// The confusion matrix and the misclassified images.
#include <algorithm>
#include <cmath>

#include "host/io/report/inline_images.hpp"
#include "host/io/report/sections.hpp"

namespace flashcnn::report {
namespace {

constexpr std::size_t kMaxClasses = 30;
constexpr std::size_t kMaxConfusionEntries = 8;
constexpr std::size_t kMaxMisclassifications = 24;
constexpr std::size_t kLongestLevelName = 3;  // Longer column headings are turned on their side.

struct ConfusionEntry {
  int true_class, predicted, count;
};

// The commonest first.
std::vector<ConfusionEntry> find_confusion_entries(std::span<const ClassTally> tallies) {
  std::vector<ConfusionEntry> confusion_entries;
  for (int true_class = 0; true_class < std::ssize(tallies); ++true_class) {
    for (const auto& [predicted, count] : tallies[true_class].taken_for) {
      if (predicted != true_class) confusion_entries.push_back({true_class, predicted, count});
    }
  }
  std::ranges::stable_sort(confusion_entries, std::greater(), &ConfusionEntry::count);
  return confusion_entries;
}

// All classes, or else those with the largest off-diagonal counts.
std::vector<int> choose_classes(std::span<const ConfusionEntry> confusion_entries, int classes) {
  std::vector<int> chosen;
  const auto offer = [&](int label) {
    if (chosen.size() < kMaxClasses && std::ranges::count(chosen, label) == 0)
      chosen.push_back(label);
  };
  for (const ConfusionEntry& confusion_entry : confusion_entries) {
    offer(confusion_entry.true_class);
    offer(confusion_entry.predicted);
  }
  for (int label = 0; label < classes; ++label) offer(label);
  std::ranges::sort(chosen);
  return chosen;
}

// Errors have their own colour scale, because they are tiny compared with the diagonal.
Html matrix_cell(const ClassTally& row, int true_class, int predicted, int worst) {
  const auto found = row.taken_for.find(predicted);
  if (found == row.taken_for.end()) return Html("<td></td>");
  const double count = found->second;
  return Html("<td class='{}' style='--share:{:.2f}'>{}</td>",
              true_class == predicted ? "right" : "wrong",
              count / (true_class == predicted ? row.count : worst), found->second);
}

Html matrix(std::span<const ClassTally> tallies, std::span<const int> shown,
            std::span<const std::string> names, int worst) {
  Html headings;
  Html rows;
  bool sideways = false;
  for (const int true_class : shown) {
    const ClassTally& row = tallies[true_class];
    sideways |= names[true_class].size() > kLongestLevelName;
    headings += Html("<th><span title='{0}'>{0}</span></th>", names[true_class]);
    Html cells;
    for (const int predicted : shown) cells += matrix_cell(row, true_class, predicted, worst);
    rows +=
        Html("<tr><th><span title='{0}'>{0}</span></th>{1}<td>{2}</td></tr>\n", names[true_class],
             cells, row.count == 0 ? "" : percent(static_cast<double>(row.right) / row.count));
  }
  return Html(
      "<div class='card scroll'><table class='matrix{}'><thead><tr><th></th>{}<th>right</th></tr>"
      "</thead>\n{}</table></div>",
      sideways ? " sideways" : "", headings, rows);
}

Html commonest(std::span<const ConfusionEntry> confusion_entries,
               std::span<const std::string> names) {
  if (confusion_entries.empty()) return {};
  Html items;
  for (const auto& [true_class, predicted, count] :
       confusion_entries.first(std::min(confusion_entries.size(), kMaxConfusionEntries))) {
    items += Html(
        "<li class='wrong'><span><b>{}</b> taken for <b>{}</b></span><span>{}</span>"
        "<i style='--share:{:.3f}'></i></li>",
        names[true_class], names[predicted], grouped(count),
        static_cast<double>(count) / confusion_entries.front().count);
  }
  return Html("<div class='card'><h3>The commonest mix-ups</h3><ol class='bars'>{}</ol></div>",
              items);
}

}  // namespace

void add_misclassifications(const Scores& scores, const Samples& chunk, int first,
                            std::vector<Misclassification>& misclassifications) {
  for (int sample = 0; sample < chunk.count(); ++sample) {
    const int predicted = scores.label(sample);
    const int label = chunk.labels()[sample];
    if (predicted == label) continue;
    const std::span<const float> row = scores.row(sample);
    const float lead = scores.outputs == 1 ? std::abs(row[0]) : row[predicted] - row[label];
    misclassifications.push_back(
        {first + sample, predicted, {scores.probabilities(sample)[predicted], lead}});
  }
  std::ranges::stable_sort(misclassifications, std::greater(), &Misclassification::confidence);
  misclassifications.resize(std::min(misclassifications.size(), kMaxMisclassifications));
}

Html confusion_section(const ReportInputs& inputs) {
  const std::span<const ClassTally> tallies = inputs.evaluation.get_confusion();
  const std::vector<ConfusionEntry> confusion_entries = find_confusion_entries(tallies);
  const std::vector<int> shown =
      choose_classes(confusion_entries, static_cast<int>(tallies.size()));
  std::string lead = "A row for each true class, and a column for what its images were taken for.";
  if (shown.size() < tallies.size()) {
    lead += fmt::format(" These are the {} of {} classes that are confused most.", shown.size(),
                        grouped(std::ssize(tallies)));
  }
  const int worst = confusion_entries.empty() ? 1 : confusion_entries.front().count;
  return section(
      "confusion", "Confusion", lead,
      Html("<div class='beside'>{}{}</div>", matrix(tallies, shown, inputs.class_names, worst),
           commonest(confusion_entries, inputs.class_names)));
}

Html misclassification_section(const ReportInputs& inputs) {
  const Samples& test = inputs.test;
  Html figures;
  for (const auto& [sample, predicted, confidence] : inputs.misclassifications) {
    const std::string name =
        test.names().empty() ? fmt::format("image {}", sample) : test.names()[sample];
    figures += Html(
        "<figure class='card'>{}<figcaption><span>said <b class='wrong'>{}</b></span> "
        "<span>is <b class='right'>{}</b></span> <small>{} sure</small> <small>{}</small>"
        "</figcaption></figure>\n",
        photograph(test.input(sample), test.shape(), name), inputs.class_names[predicted],
        inputs.class_names[test.labels()[sample]], percent(confidence.first), name);
  }
  return section(
      "mistakes", "Sure, and wrong",
      inputs.metrics.mistakes == 0
          ? "The model makes no mistake on these images."
          : "The most confident mistakes. Odd images and wrong labels turn up here first.",
      Html("<div class='gallery'>{}</div>", figures));
}

}  // namespace flashcnn::report
