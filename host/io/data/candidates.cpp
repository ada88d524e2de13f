#include "host/io/data/candidates.hpp"

#include <algorithm>
#include <climits>
#include <unordered_set>

#include "host/io/bytes/format.hpp"
#include "host/io/bytes/text.hpp"
#include "host/io/data/array_splits.hpp"
#include "host/io/data/csv.hpp"
#include "host/io/data/images.hpp"
#include "host/io/data/labels.hpp"
#include "host/io/image_files/samples.hpp"

namespace flashcnn::io {
namespace {

using UsedFiles = std::unordered_set<std::string>;

Format identify_file(const fs::path& path) {
  return with_error_context(path.string(), [&] {
    InputFile file(path);
    return identify(file);
  });
}

Splits read_file(const fs::path& file, const LoadContext& context) {
  const Format format = identify_file(file);
  if (is_image_format(format)) return {{read_image_files(std::span(&file, 1), context)}};
  return context.with_file_context(file, [&](const LoadContext& inner) {
    return format == Format::text ? read_csv(file, inner) : read_arrays(file, inner);
  });
}

Split read_class_files(const Candidate& candidate, const LoadContext& context) {
  Split split;
  Labels labels;
  if (candidate.is_image_directory) split.images = read_image_files(candidate.files, context);
  for (std::size_t i = 0; i < candidate.class_names.size(); ++i) {
    const fs::path& file = candidate.files[i];
    RawImages images;
    if (!candidate.is_image_directory) images = read_file(file, context).train.images;
    with_error_context(file.string(), [&] {
      if (!images.empty()) append_images(split.images, images);
      for (int j = 0; j < std::max(images.count(), 1); ++j)
        labels.add_name(candidate.class_names[i]);
    });
  }
  split.labels = std::move(labels).finish();
  return split;
}

// False for what often lies beside a data set: lists of file names or annotations, and plots.
bool holds_images(const Candidate& candidate, const LoadContext& context) try {
  constexpr int kMinImageSize = 16;
  if (candidate.is_image_directory) return !candidate.class_names.empty();
  const fs::path& file = candidate.files.front();
  const std::uint64_t width =
      identify_file(file) == Format::text ? measure_csv_width(file) : measure_array_width(file);
  const auto& shape = context.options.shape;
  return std::cmp_greater_equal(width, std::min(shape ? shape->size() : INT_MAX, kMinImageSize));
} catch (const DataError&) {
  // Reading a corrupt array names the fault, whereas text without numbers is no candidate.
  return !is_one_of(lowercase(candidate.path.extension().string()), {".csv", ".tsv"});
}

// The only candidate that `is_eligible`, or null if there is none.
const Candidate* choose_candidate(std::span<const Candidate> candidates, std::string_view role,
                                  const LoadContext& context, auto is_eligible) {
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates) {
    if (is_eligible(candidate)) names.push_back(context.get_relative_name(candidate.path));
  }
  std::ranges::replace(names, std::string("."), std::string("its class subdirectories"));
  require_data(
      names.size() <= 1,
      "{}: it holds several {} ({}); give one's file, its directory or the start of its files' "
      "names, or merge them",
      context.root.string(), role, list_some(names));
  return names.empty() ? nullptr : &*std::ranges::find_if(candidates, is_eligible);
}

const Candidate* choose_test_candidate(std::span<const Candidate> candidates,
                                       const Candidate* train, Part part,
                                       const LoadContext& context) {
  const auto choose = [&](auto is_related) {
    return choose_candidate(candidates, "test splits", context, [&](const Candidate& test) {
      return test.name.part == part && (train == nullptr || is_related(*train, test));
    });
  };
  const Candidate* same_group = choose([](const Candidate& a, const Candidate& b) {
    return a.name.group_name == b.name.group_name && a.is_image_directory == b.is_image_directory;
  });
  if (same_group != nullptr) return same_group;
  // digits_train_small_100.csv goes with digits_test_30.csv.
  return choose([](const Candidate& a, const Candidate& b) {
    const std::string stem_a = a.name.get_stem();
    const std::string stem_b = b.name.get_stem();
    return stem_a.starts_with(stem_b) || stem_b.starts_with(stem_a);
  });
}

// Appends the unused files to `names`, and a wholly unused directory as one name.
bool list_unused_files(const DirectoryTree& tree, const UsedFiles& used, const LoadContext& context,
                       std::vector<std::string>& names) {
  bool has_used_file = false;
  for (const auto* files : {&tree.other_files, &tree.image_files}) {
    for (const fs::path& file : *files) {
      const bool is_used = used.contains(file);
      has_used_file = has_used_file || is_used;
      if (!is_used) names.push_back(context.get_relative_name(file));
    }
  }
  for (const DirectoryTree& child : tree.children) {
    const std::size_t name_count = names.size();
    if (list_unused_files(child, used, context, names)) {
      has_used_file = true;
    } else {
      names.resize(name_count);
      names.push_back(context.get_relative_name(child.path) + "/");
    }
  }
  return has_used_file;
}

}  // namespace

Splits read_candidate(const Candidate& candidate, const LoadContext& context) {
  const bool has_class_files = candidate.is_image_directory || !candidate.class_names.empty();
  if (!context.options.label_column.empty() && context.needs_labels && !context.uses_format_1) {
    require(!has_class_files && identify_file(candidate.path) == Format::text,
            "--label-column applies to CSV files, and {} is not one", candidate.path.string());
  }
  if (has_class_files) return {read_class_files(candidate, context)};
  Splits splits = read_file(candidate.path, context);
  const fs::path& label_file = candidate.label_file;
  if (label_file.empty() || !context.needs_labels) return splits;
  if (!splits.train.labels.indices.empty() || splits.train.images.empty()) {
    context.log_info("not used, as the images have labels: {}",
                     context.get_relative_name(label_file));
    return splits;
  }
  const auto read_labels =
      identify_file(label_file) == Format::text ? read_label_csv : read_label_array;
  splits.train.labels = context.with_file_context(label_file, [&](const LoadContext& inner) {
    inner.log_info("the labels of {}", context.get_relative_name(candidate.path));
    return read_labels(label_file, splits.train.images.count(), inner);
  });
  return splits;
}

Splits read_candidates(std::vector<Candidate> candidates, const DirectoryTree& tree,
                       const LoadContext& context) {
  if (candidates.empty()) reject_empty_directory(tree.path);
  for (const Candidate& file : candidates) {
    if (!has_idx_name(file.path) || file.is_image_directory || !file.label_file.empty()) continue;
    if (file.name.content == Content::labels) reject_unpaired_file(file.path, "images");
    if (context.needs_labels) reject_unpaired_file(file.path, "labels");
  }
  // A test split needs no labels.
  const auto is_other_file = [&](const Candidate& candidate) {
    const bool is_test_directory =
        candidate.is_image_directory && candidate.name.part >= Part::test;
    return !is_test_directory && !holds_images(candidate, context);
  };
  if (candidates.size() > 1 && !std::ranges::all_of(candidates, [&](const Candidate& candidate) {
        return candidate.name.part >= Part::test || is_other_file(candidate);
      })) {
    std::erase_if(candidates, is_other_file);
  }

  const Candidate* train = nullptr;
  for (const Part part : {Part::train, Part::unnamed}) {
    if (train != nullptr) break;
    train = choose_candidate(candidates, "data sets", context, [&](const Candidate& candidate) {
      return candidate.name.part == part;
    });
  }
  UsedFiles used;
  const auto read = [&](const Candidate* candidate,
                        const LoadContext& candidate_context) -> Splits {
    if (candidate == nullptr) return {};
    context.log_info("reading {}", candidate->path == tree.path
                                       ? tree.path.string()
                                       : context.get_relative_name(candidate->path));
    used.insert(candidate->files.begin(), candidate->files.end());
    used.insert(candidate->label_file);
    return read_candidate(*candidate, candidate_context);
  };
  const auto read_test = [&](Part part, const LoadContext& test_context) {
    Splits splits = read(choose_test_candidate(candidates, train, part, context), test_context);
    return std::move(splits.test.images.empty() ? splits.train : splits.test);
  };
  // A file's own test split comes before another file's.
  const bool has_own_test_split = train != nullptr && train->class_names.empty() &&
                                  !train->is_image_directory &&
                                  (identify_file(train->path) == Format::text
                                       ? !context.uses_format_1 && has_split_column(train->path)
                                       : holds_test_split(train->path));
  Splits splits = has_own_test_split
                      ? read(train, context)
                      : read_needed(context, [&] { return read(train, context); }, read_test);

  std::vector<std::string> unused;
  if (!context.test_only) list_unused_files(tree, used, context, unused);
  if (!unused.empty()) context.log_info("not used: {}", list_some(unused));
  return splits;
}

}  // namespace flashcnn::io
