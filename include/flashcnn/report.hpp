// A web page that looks inside a classifier.
#pragma once

#include <filesystem>
#include <string>

#include <flashcnn/checkpoint.hpp>
#include <flashcnn/dataset.hpp>
#include <flashcnn/network.hpp>

namespace flashcnn {

struct ReportOptions {
  std::string title = "A network";
  std::string data_name{};  ///< What to call the test samples' origin.
  /// The first of these is followed through the layers; if there is none, the first test sample.
  Samples followed{};
  std::string followed_name{};
};

/// One HTML page, without scripts, that refers to nothing outside itself. `scores` are the model's
/// for the labelled samples `test`. The page's size is bounded, however many classes, filters or
/// epochs there are. Throws `InvalidArgument` if the arguments do not fit together, and `DataError`
/// if a weight or score is not finite.
std::string render_report(const Checkpoint& checkpoint, const Samples& test, const Scores& scores,
                          const ReportOptions& options = {});

struct Report {
  std::string page;
  Evaluation evaluation;
};

/// The same page from `checkpoint`'s `network`, in memory that does not grow with samples times
/// outputs.
Report render_report(const Checkpoint& checkpoint, const Samples& test, Network& network,
                     const ReportOptions& options = {});

/// Whether `file` is such a page.
bool is_report(const std::filesystem::path& file);

}  // namespace flashcnn
