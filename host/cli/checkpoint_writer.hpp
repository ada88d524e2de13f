// Decides where and when a run saves, so that only a finished run replaces an earlier run's file.
#pragma once

#include <string>

#include <flashcnn/checkpoint.hpp>

#include "host/cli/stopwatch.hpp"

namespace flashcnn::cli {

class CheckpointWriter {
 public:
  // `unfinished_file` is the checkpoint of this same run, if it is being resumed; otherwise empty.
  CheckpointWriter(std::string output_file, const std::string& unfinished_file);

  // On a GPU a save takes longer than an epoch, so a run that ends within moments saves only then,
  // and a longer one spends at most a twentieth of its time on it.
  [[nodiscard]] bool is_autosave_due(const EpochRecord& record, int epochs) const;

  // Writes the output file or, if that is another run's, a partial file beside it.
  void save_unfinished(const Checkpoint& checkpoint);
  // Writes the output file, and removes the partial file.
  void save_finished(const Checkpoint& checkpoint) const;

  // The flags that continue from `save_unfinished`.
  [[nodiscard]] std::string get_resume_flags() const;

 private:
  std::string output_file_;
  std::string unfinished_file_;  // Empty until a partial file's name is needed.
  Stopwatch whole_run_, since_save_;
  double save_seconds_ = 0;
};

}  // namespace flashcnn::cli
