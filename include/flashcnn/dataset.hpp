// Samples in host memory, and data sets made of them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <flashcnn/shape.hpp>

namespace flashcnn {

/// Samples of one shape, in one immutable array that copies share, and that threads may read at
/// once. Sizes that disagree, and an index out of range, throw `InvalidArgument`.
class Samples {
 public:
  Samples() = default;
  /// 8-bit pixels, which count as their value / `pixel_divisor()`. `labels` are class indices from
  /// 0: one per sample, or none.
  Samples(ImageShape shape, std::vector<std::uint8_t> pixels,
          std::vector<std::int32_t> labels = {});
  /// Real inputs, used as they are.
  Samples(ImageShape shape, std::vector<float> values, std::vector<std::int32_t> labels = {});
  /// Real inputs with real targets, equally many per sample.
  static Samples with_targets(ImageShape shape, std::vector<float> values,
                              std::vector<float> targets);

  [[nodiscard]] ImageShape shape() const { return shape_; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] bool empty() const { return count_ == 0; }

  /// One of `pixels` and `values` holds the inputs; at most one of `labels` and `targets` is set.
  /// Each is sample after sample, and is valid for as long as these samples or a copy live.
  [[nodiscard]] std::span<const std::uint8_t> pixels() const { return pixels_.view; }
  [[nodiscard]] std::span<const float> values() const { return values_.view; }
  [[nodiscard]] std::span<const std::int32_t> labels() const { return labels_.view; }
  [[nodiscard]] std::span<const float> targets() const { return targets_.view; }
  /// One per sample, or none. Samples from image files have the files' relative paths.
  [[nodiscard]] std::span<const std::string> names() const { return names_.view; }
  /// 255, unless `with_pixel_divisor` set it. It does not apply to `values`.
  [[nodiscard]] float pixel_divisor() const { return pixel_divisor_; }

  /// One sample as a model sees it.
  [[nodiscard]] std::vector<float> input(int index) const;
  /// One more than the largest label; 0 without labels.
  [[nodiscard]] int classes() const;

  /// The same inputs under other labels, or none, without a copy.
  [[nodiscard]] Samples with_labels(std::vector<std::int32_t> labels) const;
  /// The same samples with one name each, or none, without a copy.
  [[nodiscard]] Samples with_names(std::vector<std::string> names) const;
  /// The same pixels with another positive divisor, without a copy.
  [[nodiscard]] Samples with_pixel_divisor(float divisor) const;
  /// Up to `count` samples from `first` on, without a copy. They keep the whole array alive.
  [[nodiscard]] Samples slice(int first, int count) const;
  /// A copy of the samples at `indices`, in that order.
  [[nodiscard]] Samples select(std::span<const int> indices) const;
  /// The rest, and a seeded random `fraction` of the samples. Each keeps its order and is not
  /// empty; throws `InvalidArgument` if that cannot be.
  [[nodiscard]] std::pair<Samples, Samples> split(double fraction, std::uint64_t seed) const&;
  /// The same, and leaves these empty. If nothing else shares their array, the rest stays in it, so
  /// that only the fraction takes more memory.
  [[nodiscard]] std::pair<Samples, Samples> split(double fraction, std::uint64_t seed) &&;

 private:
  template <class T>
  struct Column {
    std::shared_ptr<std::vector<T>> owner;
    std::span<const T> view;

    Column() = default;
    explicit Column(std::vector<T> values)
        : owner(std::make_shared<std::vector<T>>(std::move(values))), view(*owner) {}

    [[nodiscard]] Column select(std::span<const int> rows, std::size_t width) const;
    void keep(std::span<const int> ascending_rows, std::size_t width);
  };

  void count_and_validate();
  // Calls `change(column, its width)` on each column in use, which must leave it `count` rows.
  template <class Change>
  void change_columns(int count, Change change);

  ImageShape shape_;
  int count_ = 0;
  Column<std::uint8_t> pixels_;
  Column<float> values_;
  Column<std::int32_t> labels_;
  Column<float> targets_;
  Column<std::string> names_;
  float pixel_divisor_ = 255;
};

/// The transform from the values in a file to a model's inputs, chosen from the training split.
struct InputScale {
  double divisor = 255;
  /// The range of the training split, before division. Later inputs are checked against it.
  double min = 0;
  double max = 255;

  bool operator==(const InputScale&) const = default;
};

/// What a checkpoint remembers of its data, so as to read it, or more of its kind, again.
struct DataSource {
  struct HeldOut {
    double share;            ///< As `LoadOptions::hold_out` was.
    std::uint32_t checksum;  ///< Of all the samples. Only a source without `scale` has one.

    bool operator==(const HeldOut&) const = default;
  };

  std::string location{};      ///< A name or an absolute path. Empty for the caller's own arrays.
  std::string label_column{};  ///< Of a CSV file, if the caller chose it.
  int limit = 0;               ///< If not 0, only so many training samples were kept.
  std::optional<HeldOut> held_out{};  ///< If the data came without a test split.
  /// If the images are centred light strokes on black, like MNIST's: the side of the square that
  /// the strokes fill. Otherwise 0.
  int ink_box = 0;
  /// Empty for the caller's own arrays and in checkpoints of format 1. Data is then read by the
  /// rules of that format, under which each split's own range decides its divisor.
  std::optional<InputScale> scale{};
  /// Sorted content hashes of the training images, which `load_test_samples` leaves out.
  std::vector<std::uint64_t> image_hashes{};

  bool operator==(const DataSource&) const = default;
};

struct Dataset {
  Samples train;
  Samples test{};                          ///< May be empty.
  std::vector<std::string> class_names{};  ///< By class index. If empty, the indices themselves.
  DataSource source{};

  /// The number of classes; 0 for real targets.
  [[nodiscard]] int classes() const;
};

}  // namespace flashcnn
