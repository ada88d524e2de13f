#include <algorithm>
#include <filesystem>

#include <flashcnn/network.hpp>

#include "host/cli/execution_flags.hpp"
#include "host/cli/load_flags.hpp"
#include "host/cli/shading.hpp"
#include "host/cli/stopwatch.hpp"

namespace flashcnn::cli {
namespace {

namespace fs = std::filesystem;

// "7 (99.1%), then 2 (0.4%) 1 (0.3%)".
std::string describe(std::span<const int> ranking, const std::vector<float>& probabilities,
                     const std::vector<std::string>& names) {
  const auto format_class = [&](int index) {
    return fmt::format("{} ({:.1f}%)", names[index], 100 * probabilities[index]);
  };
  std::string text = format_class(ranking.front()) + ", then";
  for (const int other : ranking.subspan(1)) text += " " + format_class(other);
  return text;
}

// Expands a directory of image files, so that each has its own name and its own errors.
void expand(const fs::path& argument, std::vector<fs::path>& files) {
  std::error_code error;
  std::vector<fs::path> image_files;
  if (fs::is_directory(argument, error)) image_files = find_pictures(argument);
  if (image_files.empty()) image_files = {argument};
  std::ranges::move(image_files, std::back_inserter(files));
}

Scores select_row(const Scores& scores, int sample) {
  const auto row = scores.row(sample);
  return {scores.outputs, scores.loss, {row.begin(), row.end()}};
}

class Predict final : public Command {
 public:
  Flags flags() override {
    return concatenate({{text_flag("CHECKPOINT", "", "A checkpoint written by train", checkpoint_),
                         {"FILE...", "", "Image files, directories of them, or data sets",
                          [this](const std::string& file) { arguments_.push_back(file); }},
                         {"--show", "", "Show each image as the model saw it",
                          [this](const std::string&) { show_ = true; }},
                         load_flags_.label_column()},
                        execution_.flags()});
  }

  bool run(Console& console) override {
    selected_execution_ = execution_.select_execution_async();
    const Checkpoint checkpoint = load_checkpoint(checkpoint_, CheckpointParts::without_state);
    names_ = class_names_of(checkpoint);
    labels_ = make_json_labels(names_);
    log_.use_json();
    std::vector<fs::path> files;
    for (const std::string& argument : arguments_) attempt([&] { expand(argument, files); });

    // Large groups of files are faster, but the first results should appear promptly.
    constexpr double kSecondsPerGroup = 0.1;
    const std::size_t max_group_size = get_chunk_size(checkpoint.model);
    std::size_t group = 16;
    for (std::span<const fs::path> rest = files; !rest.empty();) {
      const Stopwatch stopwatch;
      group = std::min({group, max_group_size, rest.size()});
      label(console, checkpoint, rest.first(group));
      rest = rest.subspan(group);
      if (stopwatch.seconds() < kSecondsPerGroup) group *= 2;
    }
    selected_execution_.get();  // An unavailable device is an error, even if it was not needed.
    return all_read_;
  }

 private:
  template <class Work>
  void attempt(Work work) {
    try {
      work();
    } catch (const DataError& error) {
      Console::log_error(error.what());
      all_read_ = false;
    }
  }

  // Waits for the device only when there is something for it to do.
  Scores predict(const Checkpoint& checkpoint, const Samples& images) {
    if (!network_) {
      network_ = make_network(checkpoint, selected_execution_.get());
      execution_.report(log_, network_->placement());
    }
    log_.flush();
    return network_->predict(images);
  }

  void label(Console& console, const Checkpoint& checkpoint, std::span<const fs::path> files) {
    const Pictures decoded = load_pictures(checkpoint, files);
    const Scores scores = decoded.images.empty() ? Scores{} : predict(checkpoint, decoded.images);
    for (std::size_t i = 0; i < files.size(); ++i) {
      attempt([&] {
        if (const std::optional<int> image = decoded.image_of[i]) {
          return report(console, files[i], decoded.images.slice(*image, 1), 0,
                        select_row(scores, *image));
        }
        const Samples images = load_inputs(checkpoint, files[i], load_flags_.options(log_));
        const int chunk_size = get_chunk_size(checkpoint.model);
        for (int first = 0; first < images.count(); first += chunk_size) {
          report(console, files[i], images, first,
                 predict(checkpoint, images.slice(first, chunk_size)));
        }
      });
    }
  }

  // `scores` are those of `images` from index `first` on.
  void report(Console& console, const std::string& file, const Samples& images, int first,
              const Scores& scores) const {
    if (!std::ranges::all_of(scores.values, [](float x) { return std::isfinite(x); })) {
      throw DataError(fmt::format("{}: the logits of {} for it are not finite", file, checkpoint_));
    }
    for (int row = 0; row < scores.count(); ++row) {
      const int index = first + row;
      const int label = scores.label(row);
      const std::vector<float> probabilities = scores.probabilities(row);
      if (console.json()) {
        Json line = {{"file", file},
                     {"index", index},
                     {"label", labels_[label]},
                     {"probabilities", probabilities}};
        if (show_) line["input"] = images.input(index);
        console.emit(line);
        continue;
      }
      if (show_) print_shaded(console, images.slice(index, 1));
      console.print("{}{}: {}", file, images.count() == 1 ? "" : fmt::format("[{}]", index),
                    describe(scores.ranking(row, 3), probabilities, names_));
    }
  }

  std::string checkpoint_;
  std::vector<std::string> arguments_;
  bool show_ = false;
  LoadFlags load_flags_;
  ExecutionFlags execution_;

  std::shared_future<Execution> selected_execution_;
  std::optional<Network> network_;
  Console log_;  // Standard output has the predictions and nothing else.
  bool all_read_ = true;
  std::vector<std::string> names_;
  Json labels_;
};

}  // namespace

std::unique_ptr<Command> make_predict() { return std::make_unique<Predict>(); }

}  // namespace flashcnn::cli
