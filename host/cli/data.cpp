#include <flashcnn/averages.hpp>

#include "host/cli/load_flags.hpp"
#include "host/cli/shading.hpp"

namespace flashcnn::cli {
namespace {

void print_class_counts(Console& console, const std::vector<int>& counts,
                        const std::vector<std::string>& names) {
  constexpr std::size_t kLineWidth = 72;
  std::string line;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    line += fmt::format("  {}: {}", names[i], format_count(counts[i]));
    if (line.size() >= kLineWidth || i + 1 == counts.size())
      console.print("{}", std::exchange(line, ""));
  }
}

void report_split(Console& console, std::string_view split, const Samples& samples,
                  const std::vector<std::string>& names) {
  constexpr int kImagesShown = 3;
  const ImageShape shape = samples.shape();
  const bool labelled = !samples.labels().empty();
  const double mean = input_mean(samples);
  std::vector<int> counts(labelled ? names.size() : 0);
  for (const int label : samples.labels()) ++counts[label];
  console.emit({{"split", split},
                {"count", samples.count()},
                {"shape", std::vector{shape.channels, shape.rows, shape.columns}},
                {"class_counts", counts},
                {"labels", labelled ? make_json_labels(names) : Json::array()},
                {"pixel_mean", mean}});
  if (console.json()) return;

  console.print("{}: {} images of {}, mean {:.4f}, {}", split, format_count(samples.count()),
                to_string(shape), mean,
                labelled ? fmt::format("{} class{}", names.size(), names.size() == 1 ? "" : "es")
                         : "no labels");
  print_class_counts(console, counts, names);
  // Spread out, as a file may be sorted by label.
  std::vector<int> shown(std::min(kImagesShown, samples.count()));
  std::vector<std::string> captions;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    shown[i] = static_cast<int>(i * samples.count() / shown.size());
    if (labelled) captions.push_back(names[samples.labels()[shown[i]]]);
  }
  const Samples examples = samples.select(shown);
  print_shaded(console, examples, captions);
  if (!examples.names().empty()) console.print("  {}", fmt::join(examples.names(), ", "));
}

class Data final : public Command {
 public:
  Flags flags() override {
    return {text_flag("D", "", "A file, a directory, mnist or fashion-mnist", data_),
            load_flags_.label_column(), load_flags_.shape()};
  }

  bool run(Console& console) override {
    LoadOptions options = load_flags_.options(console);
    options.hold_out = 0;
    options.records_training_images = false;
    const Dataset data = load_dataset(data_, options);
    report_split(console, "train", data.train, data.class_names);
    if (!data.test.empty()) report_split(console, "test", data.test, data.class_names);
    if (!data.train.labels().empty() && data.test.labels().empty()) {
      console.print("there is no labelled test split, so training will hold out a random {:.0f}%",
                    100 * LoadOptions{}.hold_out);
    }
    if (const int box = data.source.ink_box; box > 0) {
      console.print(
          "these are centred strokes, so predict will scale an image's foreground to {0}x{0}", box);
    }
    return true;
  }

 private:
  std::string data_;
  LoadFlags load_flags_;
};

}  // namespace

std::unique_ptr<Command> make_data() { return std::make_unique<Data>(); }

}  // namespace flashcnn::cli
