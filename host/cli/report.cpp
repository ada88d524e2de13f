#include <array>
#include <filesystem>

#include <flashcnn/report.hpp>

#include "host/cli/execution_flags.hpp"
#include "host/cli/format_accuracy.hpp"
#include "host/cli/load_flags.hpp"
#include "host/cli/output_file.hpp"

namespace flashcnn::cli {
namespace {

namespace fs = std::filesystem;

// Reports are shared, so they contain no directory names.
std::string get_base_name(const fs::path& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

class ReportCommand final : public Command {
 public:
  Flags flags() override {
    return concatenate(
        {{text_flag("CHECKPOINT", "", "A checkpoint written by train", checkpoint_),
          text_flag("--out", "FILE.html", "The page to write (required)", out_),
          text_flag("--data", "D", "A file, a directory or a name (default: the checkpoint's)",
                    data_),
          text_flag("--image", "FILE", "An image file or data set to take the traced image from",
                    image_),
          {"--index", "N", "The index of the image to trace through the layers",
           [this](const std::string& text) { index_ = parse<int>(text); }},
          text_flag("--title", "TEXT", "The heading (default: the checkpoint's name)", title_),
          load_flags_.label_column(),
          load_flags_.include_training()},
         execution_.flags()});
  }

  bool run(Console& console) override {
    if (out_.empty()) throw InvalidArgument("--out is required; see --help");
    require_replaceable(out_, {checkpoint_, data_, image_}, "a report", is_report);
    const auto execution = execution_.select_execution_async();
    const Checkpoint checkpoint = load_checkpoint(checkpoint_, CheckpointParts::without_state);
    const std::string data = get_data_location(data_, checkpoint);
    const LoadOptions load_options = load_flags_.options(console);
    const Samples test = load_test_samples(checkpoint, data, load_options);
    ReportOptions options{.title = title_.empty() ? get_base_name(checkpoint_) : title_,
                          .data_name = get_base_name(data)};
    select_traced_image(image_.empty() ? test : load_inputs(checkpoint, image_, load_options),
                        options);

    Network network = make_network(checkpoint, execution.get());
    execution_.report(console, network.placement());
    const auto [page, evaluation] = render_report(checkpoint, test, network, options);
    write_atomically(out_, std::array{std::string_view(page)});

    console.print("wrote {}: {} of {} images", out_, format_accuracy(evaluation),
                  format_count(test.count()));
    console.emit(with_placement({{"file", out_},
                                 {"accuracy", evaluation.get_metrics().accuracy()},
                                 {"balanced_accuracy", evaluation.get_balanced_accuracy()},
                                 {"count", test.count()}},
                                network.placement()));
    return true;
  }

 private:
  void select_traced_image(const Samples& images, ReportOptions& options) const {
    if (index_ < 0 || index_ >= images.count()) {
      throw InvalidArgument(
          fmt::format("--index: {} is not from 0 to {}", index_, images.count() - 1));
    }
    options.followed = images.slice(index_, 1);
    options.followed_name = !images.names().empty() ? images.names()[index_]
                            : image_.empty()        ? fmt::format("Test image {}", index_)
                            : images.count() == 1
                                ? get_base_name(image_)
                                : fmt::format("{}[{}]", get_base_name(image_), index_);
  }

  std::string checkpoint_, out_, data_, image_, title_;
  int index_ = 0;
  LoadFlags load_flags_;
  ExecutionFlags execution_;
};

}  // namespace

std::unique_ptr<Command> make_report() { return std::make_unique<ReportCommand>(); }

}  // namespace flashcnn::cli
