#include "host/cli/format_accuracy.hpp"

#include <fmt/format.h>

namespace flashcnn::cli {

std::string format_accuracy(const Evaluation& evaluation) {
  std::string text = fmt::format("accuracy {:.2f}%", 100 * evaluation.get_metrics().accuracy());
  if (!evaluation.is_imbalanced()) return text;
  return fmt::format("{} (balanced {:.2f}%)", text, 100 * evaluation.get_balanced_accuracy());
}

}  // namespace flashcnn::cli
