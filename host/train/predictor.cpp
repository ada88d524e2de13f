#include "host/train/predictor.hpp"

#include <algorithm>

#include "host/core/require.hpp"
#include "host/train/placement.hpp"

namespace flashcnn {
namespace {

// `predict(first, chunk)` returns the scores of `chunk`, which starts at index `first`.
template <class Predict>
Evaluation evaluate_in_chunks(const Model& model, const Samples& samples, Predict predict) {
  Evaluation evaluation;
  for (int first = 0; first < samples.count(); first += get_chunk_size(model)) {
    const Samples chunk = samples.slice(first, get_chunk_size(model));
    evaluation.add(predict(first, chunk), chunk);
  }
  return evaluation;
}

}  // namespace

int get_chunk_size(const Model& model) {
  constexpr int kMaxScoreCount = 1 << 22;
  return std::clamp(kMaxScoreCount / model.outputs(), 1,
                    Model::kMaxSampleSize / model.input().size());
}

Predictor::Predictor(const Workload& workload, Placement chosen, Loss trained_with)
    : model(workload.model),
      loss(trained_with),
      placement(std::move(chosen)),
      engine(make_engine(workload, placement)),
      staging(placement.device, {}) {}

Scores Predictor::scores(const ResidentSamples& samples) const {
  const std::size_t count = samples.host().count();
  Scores scores{model.outputs(), loss, std::vector<float>(count * model.outputs())};
  if (count > 0) engine->infer(samples.arrays(), scores.values);
  return scores;
}

Scores Predictor::scores(const Samples& samples) {
  require_input_fits(model, samples);
  const int piece = Model::kMaxSampleSize / model.input().size();
  const std::size_t outputs = model.outputs();
  Scores scores{model.outputs(), loss, std::vector<float>(samples.count() * outputs)};
  for (int first = 0; first < samples.count(); first += staging.host().count()) {
    staging.assign(samples.slice(first, piece));
    engine->infer(
        staging.arrays(),
        std::span(scores.values).subspan(first * outputs, staging.host().count() * outputs));
  }
  staging.assign({});  // Lets go of the caller's samples.
  return scores;
}

Evaluation Predictor::evaluate(const ResidentSamples& samples) const {
  return evaluate_in_chunks(model, samples.host(), [&](int first, const Samples& chunk) {
    Scores result{model.outputs(), loss, std::vector<float>(chunk.count() * model.outputs())};
    engine->infer(samples.arrays().slice_inputs(first, chunk.count()), result.values);
    return result;
  });
}

Evaluation Predictor::evaluate(const Samples& samples) {
  return evaluate_in_chunks(model, samples,
                            [&](int /*first*/, const Samples& chunk) { return scores(chunk); });
}

void require_input_fits(const Model& model, const Samples& samples) {
  if (samples.empty() || samples.shape() == model.input()) return;
  fail("the samples are {}, but the model takes {}", to_string(samples.shape()),
       to_string(model.input()));
}

void require_truth_fits(int outputs, const Samples& samples) {
  if (samples.empty()) return;
  require(!samples.labels().empty() || !samples.targets().empty(), "the samples have no labels");
  require(samples.classes() <= std::max(outputs, 2),
          "the data has {} classes, but the model has {} outputs", samples.classes(), outputs);
  const std::size_t targets = samples.targets().size() / samples.count();
  require(targets == 0 || targets == static_cast<std::size_t>(outputs),
          "each sample has {} targets, but the model has {} outputs", targets, outputs);
}

void require_weights_fit(const Model& model, std::span<const float> weights) {
  require(weights.size() == static_cast<std::size_t>(model.parameter_count()),
          "there are {} weights, but the model has {} parameters", weights.size(),
          model.parameter_count());
}

}  // namespace flashcnn
