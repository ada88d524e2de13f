#include <filesystem>
#include <thread>

#include <flashcnn/journal.hpp>

#include "host/cli/execution_flags.hpp"
#include "host/cli/interruption.hpp"
#include "host/cli/job.hpp"
#include "host/cli/stopwatch.hpp"
#include "host/cli/sweep/grid.hpp"
#include "host/cli/sweep/ranks.hpp"
#include "host/cli/sweep/table.hpp"

namespace flashcnn::cli {
namespace {

class Sweep final : public Command {
 public:
  Flags flags() override {
    return concatenate(
        {grid_.extend(job_.flags()),
         {text_flag("--out", "FILE", "Keep the results in this CSV file, or add to it", out_),
          text_flag("--resume", "FILE", "As --out, but the file must exist", resume_)},
         execution_.flags()});
  }

  [[nodiscard]] std::string get_help_footer() const override { return JobFlags::get_help_footer(); }

  bool run(Console& console) override {
    grid_.check_size();
    if (!out_.empty() && !resume_.empty() && out_ != resume_) {
      throw InvalidArgument("a sweep continues in the file that it resumes; leave out --out");
    }
    ranks_ = join_ranks();
    if (!is_root()) console.mute();
    const auto [process, processes] = ranks_->get_local_rank();
    execution_.share_machine(process, processes);
    const auto chosen = execution_.select_execution_async();
    std::vector<int> uses_format_1{is_format_1_journal(resume_.empty() ? out_ : resume_) ? 1 : 0};
    ranks_->broadcast(uses_format_1);
    Job job = job_.prepare(console, {.uses_format_1 = uses_format_1.front() != 0});
    recipes_ = grid_.recipes(job.recipe);
    job.recipe = recipes_.front();
    const Execution& execution = chosen.get();
    const Placement placement = place_sweep(job.model, job.data, recipes_, execution);

    const std::string signature =
        sweep_signature(job.model, job.data, job.recipe, placement, job.initial_weights);
    require_agreement(signature + grid_.describe(job.recipe));
    if (is_root()) open_journal(console, signature);
    defer_interruptions();
    print_header(console, job, placement);
    const std::vector<int> local_runs = divide_unfinished_runs();

    const Stopwatch stopwatch;
    if (!train(console, std::move(job), execution, local_runs) || !wait_for_others(console)) {
      if (is_root()) report_interruption();
      return false;
    }
    if (is_root()) print_summary(console, placement, stopwatch.seconds());
    return true;
  }

 private:
  [[nodiscard]] bool is_root() const { return ranks_->get_world_rank().rank == 0; }
  [[nodiscard]] std::span<const RunResult> get_completed_results() const {
    return journal_ ? journal_->earlier() : std::span<const RunResult>();
  }

  void require_agreement(const std::string& sweep) {
    std::string root_signature = sweep;
    ranks_->broadcast(root_signature);
    if (root_signature == sweep) return;
    throw InvalidArgument(fmt::format("rank {} has other flags, data or kind of device than rank 0",
                                      ranks_->get_world_rank().rank));
  }

  void open_journal(Console& console, const std::string& signature) {
    if (!resume_.empty()) {
      if (!std::filesystem::exists(resume_)) throw DataError(resume_ + ": there is no such file");
      out_ = resume_;
    }
    try {
      journal_ = out_.empty() ? SweepJournal::in_cache(signature, recipes_)
                              : SweepJournal(out_, signature, recipes_);
    } catch (const DataError& error) {
      if (!out_.empty()) throw;
      console.log_info("warning: without --out, an interruption loses the finished runs: {}",
                       error.what());
    }
  }

  void print_header(Console& console, const Job& job, const Placement& placement) {
    summarise(console, job);
    execution_.report(console, placement);
    const int ranks = ranks_->get_world_rank().size;
    console.print("sweep: {}{}", grid_.describe(job.recipe),
                  ranks > 1 ? fmt::format("; on {} ranks", ranks) : "");
    print_run_heading(console, job.recipe);
    for (const RunResult& result : get_completed_results()) {
      results_.push_back(result);
      print_run(console, recipes_[result.run], result, true);
    }
    console.flush();
  }

  // Returns this rank's runs. All runs cost the same, so round-robin balances the load.
  std::vector<int> divide_unfinished_runs() {
    std::vector<int> finished(recipes_.size());
    for (const RunResult& result : get_completed_results()) finished[result.run] = 1;
    ranks_->broadcast(finished);
    const auto [rank, ranks] = ranks_->get_world_rank();
    std::vector<int> local_runs;
    for (int run = 0, turn = 0; run < std::ssize(finished); ++run) {
      if (finished[run] == 0 && turn++ % ranks == rank) local_runs.push_back(run);
    }
    return local_runs;
  }

  bool train(Console& console, Job job, const Execution& execution,
             std::span<const int> local_runs) {
    std::vector<Recipe> recipes;
    for (const int run : local_runs) recipes.push_back(recipes_[run]);
    const auto on_result = [&](RunResult result) {
      result.run = local_runs[result.run];
      is_root() ? record_result(console, result) : ranks_->send(result);
    };
    const auto should_continue = [&] { return poll_results(console); };
    return sweep(job.model, std::move(job.data), recipes, execution,
                 {std::move(job.initial_weights), on_result, should_continue});
  }

  void record_result(Console& console, const RunResult& result) {
    if (journal_) journal_->record(result);
    results_.push_back(result);
    print_run(console, recipes_[result.run], result, false);
    console.flush();
  }

  // Receives the other ranks' results, and returns whether to continue.
  bool poll_results(Console& console) {
    if (is_root()) {
      while (const auto result = ranks_->receive()) record_result(console, *result);
      Console::show_progress(
          "runs", static_cast<double>(results_.size()) / static_cast<double>(recipes_.size()),
          fmt::format("{}/{}", results_.size(), recipes_.size()));
    }
    return !interrupted;
  }

  // A blocking receive would spin on a core, and not notice an interruption.
  bool wait_for_others(Console& console) {
    while (is_root() && results_.size() < recipes_.size()) {
      if (!poll_results(console)) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
  }

  void report_interruption() const {
    Console::log_error(fmt::format("interrupted after {} of {} runs{}", results_.size(),
                                   recipes_.size(),
                                   journal_ ? "; the same command continues from there" : ""));
  }

  void print_summary(Console& console, const Placement& placement, double seconds) {
    const std::size_t trained = results_.size() - get_completed_results().size();
    const double rate = trained > 0 ? static_cast<double>(trained) / seconds : 0;
    print_settings(console, summarise_sweep(recipes_, results_),
                   with_placement({{"runs", results_.size()},
                                   {"resumed_runs", get_completed_results().size()},
                                   {"sweep_seconds", seconds},
                                   {"runs_per_second", rate},
                                   {"ranks", ranks_->get_world_rank().size}},
                                  placement));
    console.print("trained {} of {} runs in {:.3g} s, {:.3g} runs/s{}", trained, results_.size(),
                  seconds, rate, out_.empty() ? "" : "; saved " + out_);
    console.flush();
    // The journal is removed only after the results are printed. The same command then starts over.
    std::error_code ignored_error;
    if (journal_ && out_.empty()) std::filesystem::remove(journal_->file(), ignored_error);
  }

  JobFlags job_;
  GridFlags grid_;
  ExecutionFlags execution_;
  std::string out_, resume_;

  std::unique_ptr<Ranks> ranks_;
  std::vector<Recipe> recipes_;
  // Only rank 0 uses these.
  std::optional<SweepJournal> journal_;
  std::vector<RunResult> results_;
};

}  // namespace

std::unique_ptr<Command> make_sweep() { return std::make_unique<Sweep>(); }

}  // namespace flashcnn::cli
