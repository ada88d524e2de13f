#include <atomic>
#include <cmath>
#include <future>
#include <mutex>

#include <flashcnn/sweep.hpp>
#include <flashcnn/trainer.hpp>

#include "host/core/parallel_for.hpp"
#include "host/core/require.hpp"
#include "host/cuda/backend.hpp"
#include "host/train/initial_weights.hpp"
#include "host/train/job.hpp"
#include "host/train/placement.hpp"
#include "host/train/predictor.hpp"

namespace flashcnn {
namespace {

class Sweep {
 public:
  Sweep(Job job, std::span<const Recipe> recipes, Placement placement, const SweepOptions& options)
      : job_(std::move(job)),
        recipes_(recipes),
        placement_(std::move(placement)),
        options_(options) {}

  bool run() {
    const bool gpu = placement_.device.backend == Backend::cuda;
    const int at_once = std::min(placement_.device.processors, runs());
    if (gpu && placement_.engine == EngineKind::fused &&
        !cuda::fused_streams_large_layer(job_.workload, placement_.device, 1)) {
      run_in_waves(at_once);
    } else {
      run_on_threads(gpu ? 1 : at_once);
    }
    return finished_ == runs();
  }

 private:
  [[nodiscard]] const Model& model() const { return job_.workload.model; }
  [[nodiscard]] int runs() const { return static_cast<int>(recipes_.size()); }

  [[nodiscard]] std::vector<float> weights_for(int run) const {
    if (!options_.initial_weights.empty()) return options_.initial_weights;
    return initial_weights(model(), recipes_[run], job_.training);
  }

  bool keep_going() {
    const std::scoped_lock lock(mutex_);
    if (!stopped_ && options_.keep_going && !options_.keep_going()) stopped_ = true;
    return !stopped_;
  }

  void report(const RunResult& result) {
    const std::scoped_lock lock(mutex_);
    ++finished_;
    if (options_.on_result)
      options_.on_result(result.diverged ? RunResult{result.run, true} : result);
  }

  void run_on_threads(int threads) {
    parallel_for(threads, threads, [this](int /*thread_index*/) {
      try {
        take_runs();
      } catch (...) {
        stopped_ = true;
        throw;
      }
    });
  }

  void take_runs() {
    Execution alone{placement_.device, placement_.engine, placement_.precision};
    if (alone.device.backend != Backend::cuda) alone.device.processors = 1;
    // The split is made already, and all threads share it.
    const auto recipe_of = [&](int run) {
      Recipe recipe = recipes_[run];
      recipe.validation = 0;
      return recipe;
    };
    Trainer trainer(model(), {job_.training, job_.test}, recipe_of(0), alone);
    for (int run = next_++; run < runs() && keep_going(); run = next_++) {
      trainer.restart(recipe_of(run));
      if (!options_.initial_weights.empty()) trainer.restart(options_.initial_weights);
      RunResult result{run};
      try {
        if (!trainer.fit({.on_progress = [&](const Progress&) { return keep_going(); }})) return;
        if (!trainer.history().empty()) result.loss = trainer.history().back().training.loss;
        if (!job_.validation.empty()) {
          const Evaluation evaluation = trainer.evaluate(job_.validation);
          result.diverged = !evaluation.has_finite_scores();
          result.validation_accuracy = evaluation.get_metrics().accuracy();
        }
        if (!job_.test.empty())
          result.test_accuracy = trainer.evaluate_test_samples().get_metrics().accuracy();
      } catch (const Diverged&) {
        result.diverged = true;
      }
      report(result);
    }
  }

  void run_in_waves(int at_once) {
    const Device& device = placement_.device;
    const auto group = cuda::make_fused_group(job_.workload, device, at_once);
    const ResidentSamples training(device, job_.training);
    const ResidentSamples validation(device, job_.validation);
    const ResidentSamples test(device, job_.test);
    const auto initialize_wave = [=, this](int first) {
      std::vector<Parameters> parameters;
      for (int run = first; run < std::min(first + at_once, runs()); ++run)
        parameters.push_back({weights_for(run)});
      return parameters;
    };
    std::future<std::vector<Parameters>> initial =
        std::async(std::launch::deferred, initialize_wave, 0);
    for (int first = 0; first < runs(); first += at_once) {
      std::vector<RunResult> wave;
      for (const Parameters& parameters : initial.get()) {
        const auto replica = static_cast<int>(wave.size());
        group->load(replica, parameters);
        wave.push_back({first + replica});
      }
      // The host initialises the next wave while the GPU trains this one.
      initial = std::async(std::launch::async, initialize_wave, first + at_once);
      if (!train_wave(*group, training, wave)) return;
      evaluate_wave(*group, validation, wave, &RunResult::validation_accuracy);
      evaluate_wave(*group, test, wave, &RunResult::test_accuracy);
      for (const RunResult& result : wave) report(result);
    }
  }

  bool train_wave(EngineGroup& group, const ResidentSamples& training, std::span<RunResult> wave) {
    std::vector<StepSchedule> step_schedules;
    for (const RunResult& result : wave) {
      step_schedules.push_back({recipes_[result.run], job_.step_schedule().samples});
    }
    std::vector<MetricAccumulator> metrics(wave.size());
    for (std::int64_t step = 0; step < job_.step_schedule().steps();) {
      if (!keep_going()) return false;
      step += chunker_
                  .advance(job_.step_schedule(), step,
                           [&](int steps) {
                             group.train(training.arrays(), step_schedules, step, steps, metrics);
                           })
                  .steps;
      if (step % job_.step_schedule().steps_per_epoch() != 0) continue;
      for (std::size_t i = 0; i < wave.size(); ++i) {
        const double loss = std::exchange(metrics[i], {}).loss_sum / job_.step_schedule().samples;
        wave[i].diverged = wave[i].diverged || !std::isfinite(loss);
        wave[i].loss = loss;
      }
    }
    return true;
  }

  static void evaluate_wave(EngineGroup& group, const ResidentSamples& samples,
                            std::span<RunResult> wave,
                            std::optional<double> RunResult::* accuracy) {
    if (samples.host().empty()) return;
    std::vector<ErrorCounts> counts(wave.size());
    group.count_errors(samples.arrays(), counts);
    for (std::size_t i = 0; i < wave.size(); ++i) {
      wave[i].diverged = wave[i].diverged || counts[i].non_finite > 0;
      wave[i].*accuracy =
          Metrics{.count = samples.host().count(), .mistakes = counts[i].misclassified}.accuracy();
    }
  }

  Job job_;
  std::span<const Recipe> recipes_;
  Placement placement_;
  const SweepOptions& options_;
  StepChunker chunker_;

  std::mutex mutex_;  // For the callbacks.
  std::atomic<int> next_ = 0;
  std::atomic<bool> stopped_ = false;
  int finished_ = 0;
};

}  // namespace

bool sweep(const Model& model, Dataset data, std::span<const Recipe> recipes,
           const Execution& execution, const SweepOptions& options) {
  if (recipes.empty()) return true;
  const Placement placement = place_sweep(model, data, recipes, execution);
  if (!options.initial_weights.empty()) require_weights_fit(model, options.initial_weights);
  return Sweep(Job(model, std::move(data), recipes.front()), recipes, placement, options).run();
}

Placement place_sweep(const Model& model, const Dataset& data, std::span<const Recipe> recipes,
                      const Execution& execution) {
  require(!recipes.empty(), "a sweep needs at least one run");
  const Workload workload = training_workload(model, data, recipes.front());
  require(!workload.real_targets, "a sweep needs labelled samples");
  for (const Recipe& recipe : recipes) {
    validate(recipe);
    require(share_a_job(recipe, recipes.front()) && recipe.epochs == recipes.front().epochs,
            "a sweep's runs must agree in epochs, batch, loss, label smoothing and validation");
  }
  return place(workload, execution, !data.train.pixels().empty());
}

}  // namespace flashcnn
