#include "host/cli/load_flags.hpp"

namespace flashcnn::cli {
namespace {

// "28x28" or "3x32x32".
ImageShape parse_shape(const std::string& text) {
  std::vector<int> sizes;
  for (const std::string& size : split(text, 'x')) sizes.push_back(parse_positive(size));
  if (sizes.size() == 2) return {1, sizes[0], sizes[1]};
  if (sizes.size() == 3) return {sizes[0], sizes[1], sizes[2]};
  throw InvalidArgument(fmt::format("'{}' is not a shape such as 28x28 or 3x32x32", text));
}

}  // namespace

Flag LoadFlags::label_column() {
  return text_flag("--label-column", "NAME|N|first|last|none",
                   "The label column of a CSV file (default: detected)", options_.label_column);
}

Flag LoadFlags::shape() {
  return {"--shape", "[Cx]HxW", "The shape of flat rows, or the size to resize image files to",
          [this](const std::string& text) { options_.shape = parse_shape(text); }};
}

Flag LoadFlags::include_training() {
  return {"--include-training", "", "Also count the images that the model was trained on",
          [this](const std::string&) { options_.includes_training_images = true; }};
}

LoadOptions LoadFlags::options(Console& console) const {
  LoadOptions options = options_;
  options.on_note = [&](const std::string& line) { console.log_info("{}", line); };
  options.on_download = Console::log_to_stderr;
  return options;
}

std::string get_data_location(const std::string& data, const Checkpoint& checkpoint) {
  if (!data.empty()) return data;
  if (!checkpoint.source.location.empty()) return checkpoint.source.location;
  throw InvalidArgument("the checkpoint does not say what it was trained on; give --data");
}

}  // namespace flashcnn::cli
