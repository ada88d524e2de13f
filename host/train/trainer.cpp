// The one training loop, for every engine.
#include <algorithm>
#include <bit>
#include <cmath>

#include <flashcnn/trainer.hpp>

#include "host/core/finite.hpp"
#include "host/core/require.hpp"
#include "host/train/initial_weights.hpp"
#include "host/train/job.hpp"
#include "host/train/placement.hpp"
#include "host/train/predictor.hpp"

namespace flashcnn {
namespace {

void require_finite(bool finite, std::string_view what, std::int64_t step) {
  require<Diverged>(finite, "training diverged: {} not finite by step {}; lower the learning rate",
                    what, step);
}

// Of every label and an even spread of the inputs: enough to notice another data set or split.
std::uint32_t fingerprint(const Samples& samples) {
  constexpr int kInputsRead = 64;
  std::uint32_t hash = mix(samples.count());
  for (const std::int32_t label : samples.labels()) hash = random_bits(hash, label);
  for (std::int64_t i = 0; i < samples.count(); i += ceil_div(samples.count(), kInputsRead)) {
    for (const float x : samples.input(static_cast<int>(i))) {
      hash = random_bits(hash, std::bit_cast<std::uint32_t>(x));
    }
  }
  return hash;
}

}  // namespace

struct Trainer::Run {
  Run(const Job& job, const Execution& execution)
      : predictor(job.workload, place(job.workload, execution, !job.training.pixels().empty()),
                  job.step_schedule().recipe.loss),
        train(execution.device, job.training),
        validation(execution.device, job.validation),
        test(execution.device, job.test),
        step_schedule(job.step_schedule()) {
    predictor.engine->prepare(train.arrays());
  }

  void start(const Parameters& parameters) {
    predictor.engine->load(parameters);
    step = 0;
    metrics = {};
    seconds = 0;
    history.clear();
  }

  Progress advance() {
    const int per_epoch = step_schedule.steps_per_epoch();
    const auto epoch = static_cast<int>(step / per_epoch) + 1;
    const StepChunker::ChunkTiming chunk = chunker.advance(step_schedule, step, [&](int steps) {
      predictor.engine->train(train.arrays(), step_schedule, step, steps, metrics);
    });
    seconds += chunk.seconds;
    step += chunk.steps;
    require_finite(std::isfinite(metrics.loss_sum), "the loss is", step);

    const auto done = static_cast<int>(step % per_epoch);
    const int seen = done == 0 ? step_schedule.samples : done * step_schedule.recipe.batch;
    return {epoch, {seen, metrics.loss_sum / seen, metrics.mistakes}, step_schedule.samples};
  }

  void close_epoch(const Progress& progress) {
    history.push_back({progress.epoch, progress.so_far, seconds});
    metrics = {};
    seconds = 0;
    if (validation.host().empty()) return;
    history.back().validation = evaluate(validation).get_metrics();
  }

  [[nodiscard]] Evaluation evaluate(const ResidentSamples& samples) const {
    Evaluation evaluation = predictor.evaluate(samples);
    require_finite(evaluation.has_finite_scores(), "the scores are", step);
    return evaluation;
  }

  [[nodiscard]] Scores finite(Scores scores) const {
    require_finite(all_finite(scores.values), "the scores are", step);
    return scores;
  }

  Predictor predictor;
  ResidentSamples train, validation, test;
  std::vector<std::string> class_names;
  DataSource source;
  StepSchedule step_schedule;

  std::int64_t step = 0;
  MetricAccumulator metrics;
  double seconds = 0;
  std::vector<EpochRecord> history;
  StepChunker chunker;
};

Trainer::Trainer(const Model& model, Dataset data, const Recipe& recipe,
                 const Execution& execution) {
  std::vector<std::string> class_names = std::move(data.class_names);
  DataSource source = std::move(data.source);
  run_ = std::make_unique<Run>(Job(model, std::move(data), recipe), execution);
  run_->class_names = std::move(class_names);
  run_->source = std::move(source);
  restart(recipe);
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::restart(std::span<const float> weights) {
  require_weights_fit(run_->predictor.model, weights);
  run_->start({{weights.begin(), weights.end()}});
}

void Trainer::restart(const Recipe& recipe) {
  validate(recipe);
  require(share_a_job(recipe, run_->step_schedule.recipe),
          "a restart cannot change the batch, the loss, label smoothing or validation");
  run_->start({initial_weights(run_->predictor.model, recipe, run_->train.host())});
  run_->step_schedule.recipe = recipe;
}

void Trainer::resume(const Checkpoint& checkpoint) {
  const Model& model = run_->predictor.model;
  const Recipe& recipe = run_->step_schedule.recipe;
  if (!checkpoint.state) fail("the checkpoint has no optimizer state to resume from");
  const TrainingState& state = *checkpoint.state;
  require(checkpoint.model == model, "the checkpoint is of another model: {} on {}",
          to_string(checkpoint.model), to_string(checkpoint.model.input()));
  require(
      checkpoint.recipe.batch == recipe.batch && checkpoint.recipe.optimizer == recipe.optimizer,
      "a resumed run cannot change the batch or the optimizer");
  require(state.data_fingerprint == fingerprint(run_->train.host()),
          "the checkpoint was trained on other samples; give the same data, limit and validation");
  require(state.step >= 0, "the checkpoint is at step {}", state.step);
  require_weights_fit(model, checkpoint.weights);
  require_weights_fit(model, state.first_moment);
  if (recipe.optimizer != Optimizer::sgd || !state.second_moment.empty()) {
    require_weights_fit(model, state.second_moment);
  }
  run_->start({checkpoint.weights, state.first_moment, state.second_moment});
  run_->step = state.step;
  run_->metrics = {state.loss_sum, state.mistakes};
  run_->seconds = state.seconds;
  run_->history = checkpoint.history;
}

bool Trainer::fit(const Callbacks& callbacks) {
  const std::int64_t last_step = run_->step_schedule.steps();
  bool wanted = true;
  while (wanted && run_->step < last_step) {
    const Progress progress = run_->advance();
    const bool epoch_ended = progress.so_far.count == progress.samples;
    if (epoch_ended) run_->close_epoch(progress);
    wanted = !callbacks.on_progress || callbacks.on_progress(progress);
    if (epoch_ended && callbacks.on_epoch) callbacks.on_epoch(run_->history.back());
  }
  return run_->step >= last_step;
}

Scores Trainer::test_scores() { return run_->finite(run_->predictor.scores(run_->test)); }

Evaluation Trainer::evaluate_test_samples() { return run_->evaluate(run_->test); }

Evaluation Trainer::evaluate(const Samples& labeled_samples) {
  return run_->predictor.evaluate(labeled_samples);
}

Scores Trainer::predict(const Samples& samples) { return run_->predictor.scores(samples); }

Checkpoint Trainer::checkpoint() const {
  const Recipe& recipe = run_->step_schedule.recipe;
  Parameters parameters = run_->predictor.engine->save();
  require_finite(all_finite(parameters.weights) && std::isfinite(run_->metrics.loss_sum),
                 "the weights are", run_->step);
  if (recipe.optimizer == Optimizer::sgd) parameters.second_moment.clear();
  return {.model = run_->predictor.model,
          .weights = std::move(parameters.weights),
          .class_names = run_->class_names,
          .recipe = recipe,
          .history = run_->history,
          .state = TrainingState{.step = run_->step,
                                 .first_moment = std::move(parameters.first_moment),
                                 .second_moment = std::move(parameters.second_moment),
                                 .data_fingerprint = fingerprint(run_->train.host()),
                                 .loss_sum = run_->metrics.loss_sum,
                                 .mistakes = run_->metrics.mistakes,
                                 .seconds = run_->seconds,
                                 .backend = placement().device.backend,
                                 .engine = placement().engine,
                                 .precision = placement().precision,
                                 .processors = placement().device.processors},
          .source = run_->source,
          .arithmetic = {{placement().device.backend, placement().engine, placement().precision}}};
}

std::span<const EpochRecord> Trainer::history() const { return run_->history; }

const Placement& Trainer::placement() const { return run_->predictor.placement; }

int Trainer::training_samples() const { return run_->step_schedule.samples; }

}  // namespace flashcnn
