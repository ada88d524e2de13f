// The input and output types of every data set reader.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <flashcnn/files.hpp>

#include "host/io/bytes/errors.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn::io {

struct LoadContext {
  LoadOptions options;
  int ink_box = 0;              // If not 0, image files are normalised as MNIST's were.
  bool needs_labels = true;     // If false, labels are not read or validated.
  bool test_only = false;       // Whether the training split matters only in place of a test split.
  std::string error_context{};  // The prefix of log messages.
  std::optional<InputScale> scale{};  // A checkpoint's. If empty, the training split decides.
  bool uses_format_1 = false;         // Whether to scale and label as that checkpoint format does.
  fs::path root{};                    // Notes and sample names give paths relative to it.

  template <class... Args>
  void log_info(fmt::format_string<Args...> message, Args&&... args) const {
    if (!options.on_note) return;
    options.on_note((error_context.empty() ? "" : error_context + ": ") +
                    fmt::format(message, std::forward<Args>(args)...));
  }

  [[nodiscard]] std::string get_relative_name(const fs::path& file) const {
    return root.empty() ? file.filename() : file.lexically_relative(root);
  }

  // Runs `work` with a context whose log messages and errors are prefixed with `file`.
  template <class Work>
  auto with_file_context(const fs::path& file, Work work) const {
    LoadContext inner = *this;
    inner.error_context = get_relative_name(file);
    return with_error_context(file.string(), [&] { return work(inner); });
  }
};

// Images in NCHW order, with the values that their file has.
struct RawImages {
  enum class Origin : std::uint8_t { numbers, uint8_array, uint16_array, image_files };

  ImageShape shape{};
  std::vector<std::uint8_t> bytes{};  // One of these two.
  std::vector<float> floats{};
  Origin origin = Origin::numbers;
  int byte_step = 1;  // The file's value per unit of `bytes`: 257 for 16-bit image files.
  std::vector<std::string> names{};

  [[nodiscard]] bool empty() const { return bytes.empty() && floats.empty(); }
  [[nodiscard]] int count() const {
    return static_cast<int>((bytes.size() + floats.size()) / shape.size());
  }
};

// One per image, or none. They index `class_names`, which are in no particular order.
struct ClassLabels {
  std::vector<std::int32_t> indices{};
  std::vector<std::string> class_names{};
};

struct Split {
  RawImages images{};
  ClassLabels labels{};
};

struct Splits {
  Split train{}, test{};
};

// Both splits, or only the test split if that is all that is needed. The test split is the first of
// `read_test(Part::test)` and `read_test(Part::validation)` that has the labels that are needed.
template <class ReadTrain, class ReadTest>
Splits read_needed(const LoadContext& context, ReadTrain read_train, ReadTest read_test) {
  const auto is_usable = [&](const Split& split) {
    return context.needs_labels ? !split.labels.indices.empty() : !split.images.empty();
  };
  Splits splits;
  LoadContext test_context = context;
  if (!context.test_only) splits = read_train();
  if (!splits.train.images.empty()) test_context.options.shape = splits.train.images.shape;
  for (const Part part : {Part::test, Part::validation}) {
    if (is_usable(splits.test)) break;
    Split split = read_test(part, test_context);
    if (is_usable(split) && !splits.test.images.empty()) {
      context.log_info("not used: the test split, which has no labels");
    }
    if (is_usable(split) || splits.test.images.empty()) splits.test = std::move(split);
  }
  if (!context.test_only || is_usable(splits.test)) return splits;
  Splits from_training_file = read_train();
  if (from_training_file.test.images.empty()) from_training_file.test = std::move(splits.test);
  return from_training_file;
}

}  // namespace flashcnn::io
