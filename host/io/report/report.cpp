#include <fstream>
#include <functional>

#include <flashcnn/report.hpp>

#include "host/core/finite.hpp"
#include "host/core/require.hpp"
#include "host/io/report/sections.hpp"
#include "host/io/report/style.hpp"

namespace flashcnn {
namespace {

// The content security policy forbids scripts and external requests.
constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
{title}<style>{style}</style></head>
<body><header><nav><b>flashcnn</b> <a href="#model">Model</a> <a href="#training">Training</a>
<a href="#confusion">Confusion</a> <a href="#mistakes">Mistakes</a> <a href="#weights">Weights</a>
<a href="#journey">Layer by layer</a></nav>
{headline}</header>
<main>{sections}</main>
<footer>Made by flashcnn {version}.</footer></body></html>
)";

void require_reportable(const Checkpoint& checkpoint, const Samples& test,
                        const Samples& followed) {
  const Model& model = checkpoint.model;
  require(!test.labels().empty(), "a report needs test samples with class labels");
  require(std::ssize(checkpoint.weights) == model.parameter_count(),
          "the weights must be those of {}", to_string(model));
  require(test.shape() == model.input() && (followed.empty() || followed.shape() == model.input()),
          "the images must be {}, as the model takes them", to_string(model.input()));
  require(followed.classes() <= std::max(model.outputs(), 2),
          "the followed image's label is not a class of the model");
  require<DataError>(all_finite(checkpoint.weights), "the checkpoint's weights are not finite");
}

// `predict(chunk)` returns the logits of up to `chunk_size` samples of `test`.
Report render(const Checkpoint& checkpoint, const Samples& test, const ReportOptions& options,
              int chunk_size, const std::function<Scores(const Samples&)>& predict) {
  using namespace report;
  require_reportable(checkpoint, test, options.followed);
  Evaluation evaluation;
  std::vector<Misclassification> misclassifications;
  for (int first = 0; first < test.count(); first += chunk_size) {
    const Samples chunk = test.slice(first, chunk_size);
    const Scores scores = predict(chunk);
    require(scores.outputs == checkpoint.model.outputs(), "the logits must be those of {}",
            to_string(checkpoint.model));
    evaluation.add(scores, chunk);
    require<DataError>(evaluation.has_finite_scores(), "the checkpoint's logits are not finite");
    add_misclassifications(scores, chunk, first, misclassifications);
  }
  const ReportInputs inputs{checkpoint,
                            test,
                            evaluation,
                            misclassifications,
                            options,
                            evaluation.get_metrics(),
                            class_names_of(checkpoint)};
  Html sections;
  for (const auto write : {model_section, training_section, confusion_section,
                           misclassification_section, weights_section, activation_trace_section}) {
    sections += write(inputs);
  }
  const Html title("<title>{} · {} · flashcnn</title>", options.title,
                   percent(inputs.metrics.accuracy()));
  std::string page =
      fmt::format(kPage, fmt::arg("title", title.markup()), fmt::arg("style", kStyle),
                  fmt::arg("headline", headline(inputs).markup()),
                  fmt::arg("sections", sections.markup()), fmt::arg("version", version()));
  return {std::move(page), std::move(evaluation)};
}

}  // namespace

std::string render_report(const Checkpoint& checkpoint, const Samples& test, const Scores& scores,
                          const ReportOptions& options) {
  return render(checkpoint, test, options, test.count(), [&](const Samples&) { return scores; })
      .page;
}

Report render_report(const Checkpoint& checkpoint, const Samples& test, Network& network,
                     const ReportOptions& options) {
  return render(checkpoint, test, options, get_chunk_size(checkpoint.model),
                [&](const Samples& chunk) { return network.predict(chunk); });
}

bool is_report(const std::filesystem::path& file) {
  std::string start(1 << 16, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start.starts_with("<!doctype html>") &&
         start.find(" · flashcnn</title>") != std::string::npos;
}

}  // namespace flashcnn
