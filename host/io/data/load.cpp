// The samples of a data set that serve to train a model, to test it, and as its inputs.
#include <algorithm>
#include <tuple>

#include "host/core/limit_samples.hpp"
#include "host/io/data/checksum.hpp"
#include "host/io/data/image_hashes.hpp"
#include "host/io/data/labels.hpp"
#include "host/io/data/read.hpp"
#include "host/io/image_files/normalize.hpp"
#include "host/io/image_files/samples.hpp"

namespace flashcnn {
namespace io {
namespace {

// The seed is not the run's, so that every run is tested on the same samples.
std::pair<Samples, Samples> hold_out(Samples all, double fraction) {
  constexpr std::uint64_t kSeed = 0x7e57;
  return std::move(all).split(fraction, kSeed);
}

void hold_out_test_split(Dataset& dataset, double fraction, const LoadContext& context) {
  DataSource& source = dataset.source;
  source.held_out = {fraction, context.uses_format_1 ? checksum(dataset.train) : 0};
  std::tie(dataset.train, dataset.test) = hold_out(std::move(dataset.train), fraction);
  context.log_info(
      "there is no labelled test split, so a random {} of the {} images are held out as one",
      dataset.test.count(), dataset.train.count() + dataset.test.count());
}

// Held-out copies of training images are dropped. A test split that the user made stays whole, and
// its images get no hash, so that `load_test_samples` returns the same split.
void record_training_images(Dataset& dataset, const LoadContext& context) {
  std::vector<std::uint64_t>& hashes = dataset.source.image_hashes;
  hashes = compute_image_hashes(dataset.train);
  const std::vector<int> unseen = find_unseen_images(dataset.test, hashes);
  const auto copy_count = dataset.test.count() - std::ssize(unseen);
  if (copy_count == 0) return;
  if (dataset.source.held_out && !unseen.empty()) {
    context.log_info("{} held-out images are copies of training images, and are left out",
                     copy_count);
    dataset.test = dataset.test.select(unseen);
    return;
  }
  const std::vector<std::uint64_t> test_hashes = compute_image_hashes(dataset.test);
  const std::size_t shared_count = std::erase_if(
      hashes, [&](std::uint64_t hash) { return std::ranges::binary_search(test_hashes, hash); });
  if (shared_count > 0) context.log_info("warning: {} images are in both splits", shared_count);
}

LoadContext make_load_context(const Checkpoint& checkpoint, const fs::path& data,
                              LoadOptions options) {
  const DataSource& source = checkpoint.source;
  const bool is_training_location = get_location(data) == source.location;
  options.shape = checkpoint.model.input();
  if (is_training_location && options.label_column.empty()) {
    options.label_column = source.label_column;
  }
  return {.options = std::move(options),
          .ink_box = is_training_location ? 0 : source.ink_box,
          .test_only = true,
          .scale = source.scale,
          .uses_format_1 = !source.scale};
}

// The labelled test split, or else all samples.
Dataset read_labeled_samples(const fs::path& data, const LoadContext& context) {
  Dataset dataset = read_dataset(data, context);
  if (dataset.test.labels().empty()) dataset.test = std::move(dataset.train);
  require_data(!dataset.test.labels().empty(),
               "{}: it has no labels; 'flashcnn predict' needs none", data.string());
  return dataset;
}

// Format 1 recognises its training data only as a whole.
Dataset read_format_1_test_samples(const DataSource& source, const fs::path& data,
                                   const LoadContext& context) {
  Dataset dataset = read_labeled_samples(data, context);
  if (!source.held_out || context.options.includes_training_images) return dataset;
  if (source.held_out->checksum == checksum(dataset.test)) {
    dataset.test = hold_out(std::move(dataset.test), source.held_out->share).second;
    context.log_info(
        "the model was trained on this data, so only the {} images held out then count",
        dataset.test.count());
  } else if (dataset.source.location == source.location) {
    context.log_info(
        "warning: a checkpoint of format 1 cannot tell which of these it was trained on");
  }
  return dataset;
}

Dataset read_test_samples(const DataSource& source, const fs::path& data, LoadContext context) {
  // Training images are recognised as they were trained on, without preparation.
  const int ink_box = std::exchange(context.ink_box, 0);
  Dataset dataset = read_labeled_samples(data, context);
  Samples& samples = dataset.test;
  const std::vector<int> unseen = find_unseen_images(samples, source.image_hashes);
  const auto seen_count = samples.count() - std::ssize(unseen);
  if (seen_count == 0 && ink_box > 0) {
    context.ink_box = ink_box;
    context.options.on_note = {};
    if (!samples.names().empty()) return read_labeled_samples(data, context);
    samples = prepare_array_images(samples, ink_box);
  }
  if (seen_count == 0 || context.options.includes_training_images) return dataset;
  require_data(!unseen.empty(),
               "{}: the model was trained on all {} images; give other data, or --include-training",
               data.string(), seen_count);
  context.log_info("{} of the {} images are in the model's training split, and are left out",
                   seen_count, samples.count());
  samples = samples.select(unseen);
  return dataset;
}

}  // namespace
}  // namespace io

Dataset load_dataset(const std::filesystem::path& data, const LoadOptions& options) {
  require(options.limit >= 0, "limit must be at least 0, not {}", options.limit);
  const DataSource* resumed = options.resumed_source;
  const io::LoadContext context{.options = options,
                                .scale = resumed != nullptr ? resumed->scale : std::nullopt,
                                .uses_format_1 = resumed != nullptr && !resumed->scale};
  Dataset dataset = io::read_dataset(data, context);
  dataset.source.ink_box = io::measure_glyph_box_size(dataset.train);
  dataset.source.limit = options.limit;
  const bool was_held_out = resumed != nullptr && resumed->held_out;
  if (options.hold_out != 0 && (dataset.test.labels().empty() || was_held_out)) {
    if (!dataset.test.empty()) context.log_info("not used: {} test images", dataset.test.count());
    dataset.test = {};
    if (dataset.train.labels().size() > 1) {
      io::hold_out_test_split(dataset, was_held_out ? resumed->held_out->share : options.hold_out,
                              context);
    }
  }

  // With a held-out split, images beyond the limit are recorded too, so that only that split
  // remains.
  const bool is_held_out = dataset.source.held_out.has_value();
  if (is_held_out && !context.uses_format_1) io::record_training_images(dataset, context);
  if (options.limit > 0) {
    const bool is_stratified = !context.uses_format_1 && is_grouped_by_class(dataset.train);
    if (is_stratified)
      context.log_info("the images are grouped by class, so the limit takes some of each");
    dataset.train = limit_samples(dataset.train, options.limit, is_stratified);
  }
  if (!is_held_out && !context.uses_format_1 && options.records_training_images) {
    io::record_training_images(dataset, context);
  }
  return dataset;
}

Samples load_test_samples(const Checkpoint& checkpoint, const std::filesystem::path& data,
                          const LoadOptions& options) {
  const io::LoadContext context = io::make_load_context(checkpoint, data, options);
  const Dataset dataset = context.uses_format_1
                              ? io::read_format_1_test_samples(checkpoint.source, data, context)
                              : io::read_test_samples(checkpoint.source, data, context);
  return io::with_error_context(data.string(), [&] {
    return io::relabel(dataset.test, dataset.class_names, class_names_of(checkpoint));
  });
}

Samples load_inputs(const Checkpoint& checkpoint, const std::filesystem::path& data,
                    const LoadOptions& options) {
  io::LoadContext context = io::make_load_context(checkpoint, data, options);
  context.needs_labels = false;
  const Dataset dataset = io::read_dataset(data, context);
  const Samples images = (dataset.test.empty() ? dataset.train : dataset.test).with_labels({});
  const bool is_prepared = context.uses_format_1 || !images.names().empty();
  return is_prepared ? images : io::prepare_array_images(images, context.ink_box);
}

}  // namespace flashcnn
