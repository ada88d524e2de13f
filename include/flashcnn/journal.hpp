// The finished runs of a sweep in a file, so that it can continue after any interruption.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

#include <flashcnn/sweep.hpp>

namespace flashcnn {

/// All that a run's result depends on but for its seed, learning rate and weight decay, as text.
/// It has checksums of the samples, and not their location.
std::string sweep_signature(const Model& model, const Dataset& data, const Recipe& recipe,
                            const Placement& placement,
                            std::span<const float> initial_weights = {});

/// Whether `file` is a journal whose data had no `DataSource::scale`. To continue it, load the data
/// with a `LoadOptions::resumed_source` that has none either.
bool is_format_1_journal(const std::filesystem::path& file);

/// A CSV file with a row per run, below the signature as `#` comments. Use it from one thread at a
/// time. Every failure is a `DataError` that names the file.
class SweepJournal {
 public:
  /// Creates or continues `file`, and locks it. `recipes` must have that signature, and outlive the
  /// journal. A file that is locked, or holds anything else, is refused and left as it is.
  SweepJournal(const std::filesystem::path& file, const std::string& signature,
               std::span<const Recipe> recipes);
  SweepJournal(SweepJournal&&) noexcept;
  SweepJournal& operator=(SweepJournal&&) noexcept;
  ~SweepJournal();

  /// The same, in a file of the user's cache that only this very sweep uses.
  static SweepJournal in_cache(const std::string& signature, std::span<const Recipe> recipes);

  /// The results for `recipes` that the file had when it was opened. Its other rows stay in it.
  [[nodiscard]] std::span<const RunResult> earlier() const;
  /// Once this returns, the result survives the process. Throws `InvalidArgument` if its run is not
  /// among the recipes.
  void record(const RunResult& result);

  [[nodiscard]] const std::filesystem::path& file() const;

 private:
  struct Open;
  std::unique_ptr<Open> open_;
};

}  // namespace flashcnn
