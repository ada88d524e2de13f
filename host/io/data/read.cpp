#include "host/io/data/read.hpp"

#include <algorithm>

#include "host/core/validate.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/data/candidates.hpp"
#include "host/io/data/labels.hpp"
#include "host/io/data/named.hpp"
#include "host/io/data/scale.hpp"

namespace flashcnn::io {
namespace {

Splits read_path(const fs::path& path, LoadContext context) {
  if (!fs::is_directory(path)) return read_candidate(find_candidate_of_file(path), context);
  context.root = path;
  const DirectoryTree tree = scan_directory(path);
  return read_candidates(find_candidates(tree), tree, context);
}

// `prefix` is the start of the files' names, as in "emnist/emnist-letters".
std::optional<Splits> read_by_prefix(const fs::path& prefix, LoadContext context) {
  context.root = prefix.has_parent_path() ? prefix.parent_path() : ".";
  if (!prefix.has_filename() || !fs::is_directory(context.root)) return std::nullopt;
  const std::string group_name = parse_name(prefix.filename().string()).group_name;
  DirectoryTree tree = scan_directory(context.root, 0);
  tree.children.clear();
  tree.image_files.clear();
  std::erase_if(tree.other_files, [&](const fs::path& file) {
    return parse_name(file.filename().string()).group_name != group_name;
  });
  const std::vector<Candidate> candidates = find_data_files(tree);
  if (group_name.empty() || candidates.empty()) return std::nullopt;
  return read_candidates(candidates, tree, context);
}

Splits read_cached(const std::string& name, const LoadContext& context) {
  const fs::path directory = fill_cache(name, false, context);
  try {
    return read_path(directory, context);
  } catch (const DataError& error) {
    context.log_info("{}; checking the cache", error.what());
    return read_path(fill_cache(name, true, context), context);
  }
}

bool is_present(const fs::path& path) {
  std::error_code error;
  return fs::symlink_status(path, error).type() != fs::file_type::not_found;
}

Splits read_splits(const fs::path& data, const LoadContext& context) try {
  if (is_present(data)) return read_path(data, context);
  if (!data.empty() && !data.has_parent_path()) {
    if (const auto copy = find_own_copy(data)) return read_path(*copy, context);
    if (can_download(data)) return read_cached(data, context);
  }
  if (auto splits = read_by_prefix(data, context)) return *std::move(splits);
  throw_data_error("{}: there is no such file or directory{}", data.string(),
                   data.has_parent_path() ? "" : ", and it is not one of mnist, fashion-mnist");
} catch (const fs::filesystem_error& error) {
  throw_data_error("{}: {}", error.path1().string(), error.code().message());
}

// The classes of the training split, and those that only the test split has.
std::vector<std::string> merge_class_names(const ClassLabels& train, const ClassLabels& test,
                                           bool uses_format_1) {
  std::vector<std::string> names = train.class_names;
  const std::vector<int> matches = match_classes(test.class_names, names);
  require_data(names.empty() || matches.empty() || std::ranges::max(matches) >= 0,
               "its test split ({}) has no class in common with its training split ({})",
               list_some(test.class_names), list_some(sort_class_names(names)));
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (matches[i] < 0) names.push_back(test.class_names[i]);
  }
  if (!uses_format_1) std::ranges::transform(names, names.begin(), normalize_unicode);
  return sort_class_names(std::move(names));
}

Dataset join_splits(Split train, Split test, const LoadContext& context) {
  if (train.images.empty()) std::swap(train, test);
  require_data(test.images.empty() || train.images.shape == test.images.shape,
               "its training images are {}, and its test images {}", to_string(train.images.shape),
               to_string(test.images.shape));
  Dataset dataset{
      .train = {},
      .class_names = merge_class_names(train.labels, test.labels, context.uses_format_1),
      .source = {.label_column = context.options.label_column, .scale = context.scale}};
  const auto make_samples = [&](Split& split) {
    const Samples images = scale_images(std::move(split.images), dataset.source.scale, context);
    return relabel(images.with_labels(std::move(split.labels.indices)), split.labels.class_names,
                   dataset.class_names);
  };
  dataset.train = make_samples(train);
  if (!test.images.empty())
    dataset.test = with_error_context("its test split", [&] { return make_samples(test); });
  return dataset;
}

}  // namespace

std::string get_location(const fs::path& data) {
  if (!data.has_parent_path() && !is_present(data)) return data;
  std::error_code error;
  return fs::weakly_canonical(fs::absolute(data, error), error);
}

Dataset read_dataset(const fs::path& data, const LoadContext& context) {
  if (context.options.shape) validate(*context.options.shape);
  Splits splits = read_splits(data, context);
  Dataset dataset = with_error_context(data.string(), [&] {
    return join_splits(std::move(splits.train), std::move(splits.test), context);
  });
  dataset.source.location = get_location(data);
  return dataset;
}

}  // namespace flashcnn::io
