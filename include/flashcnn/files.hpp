// Data sets, pictures and checkpoints on disk. Whatever is wrong with a file is a `DataError` that
// names it. docs/data.md and docs/checkpoints.md describe the formats.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <flashcnn/checkpoint.hpp>
#include <flashcnn/dataset.hpp>

namespace flashcnn {

/// Input past one of these is refused before memory is taken for it.
namespace limits {
inline constexpr std::uint64_t kUnpackedBytes = std::uint64_t{8} << 30;  ///< Per file or array.
/// Beyond `kFreelyUnpackedBytes`, a file may unpack to this many times its size.
inline constexpr std::uint64_t kPackingRatio = 250;
inline constexpr std::uint64_t kFreelyUnpackedBytes = std::uint64_t{512} << 20;
inline constexpr int kImages = 50'000'000;  ///< Per split.
inline constexpr int kClasses = 100'000;
inline constexpr int kLabelBytes = 1024;
inline constexpr int kCsvColumns = 1 << 20;
inline constexpr int kCsvLineBytes = 32 << 20;
inline constexpr int kPicturePixels = 1 << 27;
}  // namespace limits

/// The functions that take a checkpoint use its input shape for `shape`, and ignore `hold_out`,
/// `limit` and `resumed_source`.
struct LoadOptions {
  /// The shape of an image. Flat rows are given it and pictures are resized to it; arrays of
  /// another shape are refused. If empty, it comes from the data.
  std::optional<ImageShape> shape{};
  /// A CSV file's label column: a name from its header, a number from 1, "first", "last" or "none".
  std::string label_column{};
  /// The share of the images that becomes the test split, if the data has no labelled one. It is
  /// the same random sample every time. With 0, the splits stay as the files have them.
  double hold_out = 0.1;
  /// Is told, a line at a time, what is read and how.
  std::function<void(const std::string&)> on_note{};
  /// Is told before a download starts.
  std::function<void(const std::string&)> on_download{};
  /// If not 0, the number of training samples to keep: the first ones or, if the data is grouped by
  /// class, the first of each class in proportion.
  int limit = 0;
  /// The source of a run to resume. The data is then scaled and split as it was for that run.
  const DataSource* resumed_source = nullptr;
  /// False saves the time to hash the training images, where no checkpoint will be written.
  bool records_training_images = true;
  /// Whether `load_test_samples` keeps the images that the model was trained on.
  bool includes_training_images = false;
};

/// Reads IDX, CSV or NumPy files, or a directory of pictures with a subdirectory per class. `data`
/// is a file, a directory, or a name ("mnist", "fashion-mnist"), which is looked up under
/// $FLASHCNN_DATA, then in the user's cache, and then downloaded. The classes are the labels that
/// occur, in order. Throws `InvalidArgument` for an impossible `shape`, or a `hold_out` that is
/// needed and is not from 0 to below 1.
Dataset load_dataset(const std::filesystem::path& data, const LoadOptions& options = {});

/// Renumbers the labels, so that class `i` is the one named `class_names[i]`. Throws `DataError`,
/// and changes nothing, if a sample's class is not among them.
void adopt_classes(Dataset& data, std::vector<std::string> class_names);

/// The samples of `data` on which to test a model, under the model's classes and on its scale: the
/// test split, or else all of them, without the images that it was trained on.
/// Beside a labelled test split, the training split is not read.
Samples load_test_samples(const Checkpoint& checkpoint, const std::filesystem::path& data,
                          const LoadOptions& options = {});

/// A picture, or the images of a data set (its test split, if it has one), as the model takes them
/// and without labels. For a model of MNIST-like data, a drawn or photographed character is first
/// made to look like that data, and a blank picture is refused.
Samples load_inputs(const Checkpoint& checkpoint, const std::filesystem::path& data,
                    const LoadOptions& options = {});

struct Pictures {
  Samples images{};  ///< In the order of their files.
  std::vector<std::optional<int>>
      image_of{};  ///< By file: its place among `images`, if it has one.
};

/// What `load_inputs` gives for each of many pictures, decoded on OpenMP's default number of
/// threads. A file that is no picture, or is refused, gets no image; `load_inputs` reads it, or
/// says why it cannot.
Pictures load_pictures(const Checkpoint& checkpoint, std::span<const std::filesystem::path> files);

/// The PNG, JPEG, BMP, PGM and PPM files in and below a directory, in order, without hidden ones.
std::vector<std::filesystem::path> find_pictures(const std::filesystem::path& directory);

/// Writes one safetensors file, atomically. Throws `InvalidArgument`, and writes nothing, if the
/// weights or moments do not fit the model or the recipe is out of range. The file names the
/// data without its directory; unless that is the file's own, it is noted in the user's cache.
void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& file);

/// The training state is two thirds of a checkpoint, and only resuming needs it.
enum class CheckpointParts : std::uint8_t { all, without_state };

/// Whether `file` exists and is a checkpoint, of whatever version.
bool is_checkpoint(const std::filesystem::path& file);

/// Opens what any release so far has saved.
Checkpoint load_checkpoint(const std::filesystem::path& file,
                           CheckpointParts parts = CheckpointParts::all);

/// The weights for `model` from a checkpoint, or from the safetensors file of the matching
/// `nn.Sequential`'s `state_dict` in any floating-point type. Tensors of other names are matched
/// to the layers by their shapes, if that can be done in one way only.
std::vector<float> load_weights(const Model& model, const std::filesystem::path& file);

/// Replaces `file` by the pieces. Whatever happens, it then has its old content or all of the new.
void write_atomically(const std::filesystem::path& file, std::span<const std::string_view> pieces);

/// Throws now what `write_atomically` would throw later for want of a directory or of permission.
void require_writable(const std::filesystem::path& file);

}  // namespace flashcnn
