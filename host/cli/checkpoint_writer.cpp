#include "host/cli/checkpoint_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <flashcnn/files.hpp>

#include "host/cli/output_file.hpp"

namespace flashcnn::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPartialSuffix = ".partial";

// An existing partial file is another interrupted run's.
std::string choose_partial_file(const std::string& output_file) {
  for (int number = 1;; ++number) {
    std::string file = fmt::format("{}{}{}", output_file, kPartialSuffix,
                                   number == 1 ? "" : std::to_string(number));
    if (std::error_code error; !fs::exists(file, error)) return file;
  }
}

}  // namespace

CheckpointWriter::CheckpointWriter(std::string output_file, const std::string& unfinished_file)
    : output_file_(std::move(output_file)) {
  const std::size_t suffix_start = unfinished_file.rfind(kPartialSuffix);
  if (suffix_start != std::string::npos &&
      is_same_file(unfinished_file.substr(0, suffix_start), output_file_)) {
    unfinished_file_ = unfinished_file;
  } else if (!has_content(output_file_) || is_same_file(unfinished_file, output_file_)) {
    unfinished_file_ = output_file_;
  }
}

bool CheckpointWriter::is_autosave_due(const EpochRecord& record, int epochs) const {
  constexpr double kLongRunSeconds = 2;
  const bool is_long_run =
      std::max(record.seconds * epochs, whole_run_.seconds()) >= kLongRunSeconds;
  return record.epoch < epochs && is_long_run &&
         since_save_.seconds() >= std::min(20 * save_seconds_, kLongRunSeconds);
}

void CheckpointWriter::save_unfinished(const Checkpoint& checkpoint) {
  if (unfinished_file_.empty()) unfinished_file_ = choose_partial_file(output_file_);
  const Stopwatch stopwatch;
  save_checkpoint(checkpoint, unfinished_file_);
  save_seconds_ = stopwatch.seconds();
  since_save_ = {};
}

void CheckpointWriter::save_finished(const Checkpoint& checkpoint) const {
  save_checkpoint(checkpoint, output_file_);
  std::error_code error;
  if (!is_same_file(unfinished_file_, output_file_)) fs::remove(unfinished_file_, error);
}

std::string CheckpointWriter::get_resume_flags() const {
  return fmt::format("--resume {}{}", unfinished_file_,
                     unfinished_file_ == output_file_ ? "" : " --out " + output_file_);
}

}  // namespace flashcnn::cli
