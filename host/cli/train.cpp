#include <system_error>

#include <flashcnn/trainer.hpp>

#include "common/portable.hpp"
#include "host/cli/checkpoint_writer.hpp"
#include "host/cli/execution_flags.hpp"
#include "host/cli/format_accuracy.hpp"
#include "host/cli/interruption.hpp"
#include "host/cli/job.hpp"
#include "host/cli/output_file.hpp"
#include "host/core/limit_samples.hpp"
#include "host/core/require.hpp"

namespace flashcnn::cli {
namespace {

constexpr int kProbeSampleCount = 4;

// Weights can be finite and yet too large to compute with. They must not replace good ones.
void require_usable(Trainer& trainer, const Samples& samples) {
  const Scores scores = trainer.predict(samples);
  for (const float score : scores.values) {
    if (!std::isfinite(score)) {
      throw Diverged("training diverged: the logits are not finite; lower the learning rate");
    }
  }
}

void report_epoch(Console& console, const EpochRecord& record, int epochs) {
  Json line = {{"epoch", record.epoch},
               {"loss", record.training.loss},
               {"seconds", record.seconds},
               {"train_accuracy", record.training.accuracy()}};
  std::string validation;
  if (const auto& held_out = record.validation) {
    line.update(
        Json{{"validation_loss", held_out->loss}, {"validation_accuracy", held_out->accuracy()}});
    validation = fmt::format("  validation {:.2f}%", 100 * held_out->accuracy());
  }
  console.print("epoch {}/{}  loss {:.4f}  accuracy {:.2f}%{}  {:.3g} s", record.epoch, epochs,
                record.training.loss, 100 * record.training.accuracy(), validation, record.seconds);
  console.emit(line);
  console.flush();
}

void report_result(Console& console, const Trainer& trainer, const Evaluation& evaluation) {
  const Metrics test = evaluation.get_metrics();
  const bool tested = test.count > 0;
  double seconds = 0;
  double images = 0;
  for (const EpochRecord& record : trainer.history()) {
    seconds += record.seconds;
    images += record.training.count;
  }
  const double rate = seconds > 0 ? images / seconds : 0;
  console.print("{}; trained in {:.3g} s, {} images/s",
                tested ? "test " + format_accuracy(evaluation) : "no test images", seconds,
                format_count(std::llround(rate)));
  console.emit(
      with_placement({{"test_accuracy", tested ? test.accuracy() : NAN},
                      {"test_balanced_accuracy", tested ? evaluation.get_balanced_accuracy() : NAN},
                      {"test_loss", tested ? test.loss : NAN},
                      {"train_seconds", seconds},
                      {"images_per_second", rate}},
                     trainer.placement()));
}

void report_resumption(Console& console, const TrainingState& state, const Placement& placement) {
  console.print("resuming after step {}", format_count(state.step));
  if (state.backend != placement.device.backend || state.engine != placement.engine ||
      state.precision != placement.precision || state.processors != placement.device.processors) {
    console.print("  it began on {} with {} processors, {} engine, {}, so the last bits may differ",
                  name_of(state.backend), state.processors, name_of(state.engine),
                  name_of(state.precision));
  }
}

std::int64_t count_steps(const Recipe& recipe, const Trainer& trainer) {
  return std::int64_t{recipe.epochs} * ceil_div(trainer.training_samples(), recipe.batch);
}

bool differ_beyond_epochs(Recipe a, const Recipe& b) {
  a.epochs = b.epochs;
  return a != b;
}

class Train final : public Command {
 public:
  Flags flags() override {
    return concatenate(
        {job_.flags(),
         {text_flag("--resume", "FILE", "Continue the run of this checkpoint", resume_),
          text_flag("--out", "FILE", "The checkpoint to write (default: the one resumed)", out_)},
         execution_.flags()});
  }

  [[nodiscard]] std::string get_help_footer() const override { return JobFlags::get_help_footer(); }

  bool run(Console& console) override {
    auto resumed = resume_.empty() ? std::nullopt : std::optional(load_checkpoint(resume_));
    if (resumed && !resumed->state) {
      throw DataError(
          resume_ +
          ": it has no optimizer state to resume from; start from its weights with --init");
    }
    const TrainingState* resumed_state = resumed ? &*resumed->state : nullptr;
    if (out_.empty()) out_ = resume_;
    if (!out_.empty()) {
      require_replaceable(out_, {job_.get_data(), job_.get_weights_file()}, "a checkpoint",
                          is_checkpoint);
    }
    const auto execution = execution_.select_execution_async(resumed_state);
    Job job = job_.prepare(console,
                           {.resumed = resumed ? &*resumed : nullptr, .is_saved = !out_.empty()});
    summarise(console, job);
    probe_samples_ = limit_samples(job.data.train, kProbeSampleCount, false);

    Trainer trainer(job.model, std::move(job.data), job.recipe, execution.get());
    if (!job.initial_weights.empty()) trainer.restart(std::exchange(job.initial_weights, {}));
    if (resumed) {
      resume(trainer, *resumed, job.recipe);
    } else if (!out_.empty()) {
      writer_.emplace(out_, "");
    }
    if (writer_) defer_interruptions();
    execution_.report(console, trainer.placement());
    if (resumed_state != nullptr) report_resumption(console, *resumed_state, trainer.placement());
    console.flush();
    resumed.reset();

    // Only a run with a writer can be interrupted.
    if (!fit(console, trainer, job.recipe.epochs) && writer_) {
      writer_->save_unfinished(make_checkpoint(trainer));
      Console::log_error("interrupted, and saved; continue with " + writer_->get_resume_flags());
      return false;
    }
    if (writer_) writer_->save_finished(make_checkpoint(trainer));
    const Evaluation evaluation = trainer.evaluate_test_samples();
    console.log_info("{}", writer_        ? "saved " + out_
                           : out_.empty() ? "not saved; --out FILE keeps the model"
                                          : out_ + " is unchanged, as its epochs are done");
    report_result(console, trainer, evaluation);
    return true;
  }

 private:
  // Sets `writer_`, unless the resumed file is the output and no step remains.
  void resume(Trainer& trainer, const Checkpoint& resumed, const Recipe& recipe) {
    trainer.resume(resumed);
    const std::int64_t step = resumed.state ? resumed.state->step : 0;
    const bool is_in_place = is_same_file(out_, resume_);
    const bool is_same_run = !differ_beyond_epochs(recipe, resumed.recipe);
    require(
        is_same_run || !is_in_place,
        "the flags change the recipe of {} in more than its epochs; give the new run its own --out",
        resume_);
    require(step <= count_steps(recipe, trainer),
            "--epochs is the total, and {} is past epoch {}: it has done {} of {} steps", resume_,
            recipe.epochs, format_count(step), format_count(count_steps(resumed.recipe, trainer)));
    if (is_in_place && step == count_steps(recipe, trainer)) return;
    const bool is_unfinished = is_same_run && step < count_steps(resumed.recipe, trainer);
    writer_.emplace(out_, is_unfinished ? resume_ : "");
  }

  Checkpoint make_checkpoint(Trainer& trainer) const {
    require_usable(trainer, probe_samples_);
    return trainer.checkpoint();
  }

  bool fit(Console& console, Trainer& trainer, int epochs) {
    const auto on_progress = [&](const Progress& progress) {
      Console::show_progress(fmt::format("epoch {}/{}", progress.epoch, epochs),
                             static_cast<double>(progress.so_far.count) / progress.samples,
                             fmt::format("loss {:.4f}", progress.so_far.loss));
      return !interrupted;
    };
    const auto on_epoch = [&](const EpochRecord& record) {
      if (writer_ && writer_->is_autosave_due(record, epochs)) {
        writer_->save_unfinished(make_checkpoint(trainer));
      }
      try {
        report_epoch(console, record, epochs);
      } catch (const std::system_error&) {
        // Ctrl-C also ends the `tee` that was reading.
        if (writer_) writer_->save_unfinished(make_checkpoint(trainer));
        throw;
      }
    };
    return trainer.fit({on_progress, on_epoch});
  }

  JobFlags job_;
  ExecutionFlags execution_;
  std::string resume_, out_;
  Samples probe_samples_;  // Their logits are checked before each save.
  std::optional<CheckpointWriter> writer_;
};

}  // namespace

std::unique_ptr<Command> make_train() { return std::make_unique<Train>(); }

}  // namespace flashcnn::cli
