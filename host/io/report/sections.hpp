// The parts of the page, from top to bottom.
#pragma once

#include <string>
#include <vector>

#include <flashcnn/report.hpp>

#include "host/io/report/html.hpp"

namespace flashcnn::report {

struct Misclassification {
  int sample, predicted;
  // The probability of the wrong class; then, as that may round to 1, the lead of its score.
  std::pair<float, float> confidence;
};

// Adds those of `chunk`, which starts at index `first`, and keeps only the most confident.
void add_misclassifications(const Scores& scores, const Samples& chunk, int first,
                            std::vector<Misclassification>& misclassifications);

struct ReportInputs {
  const Checkpoint& checkpoint;
  const Samples& test;
  const Evaluation& evaluation;
  std::span<const Misclassification> misclassifications;
  const ReportOptions& options;
  Metrics metrics;
  std::vector<std::string> class_names;
};

Html headline(const ReportInputs& inputs);
Html model_section(const ReportInputs& inputs);
Html training_section(const ReportInputs& inputs);
Html confusion_section(const ReportInputs& inputs);
Html misclassification_section(const ReportInputs& inputs);
Html weights_section(const ReportInputs& inputs);
Html activation_trace_section(const ReportInputs& inputs);

}  // namespace flashcnn::report
