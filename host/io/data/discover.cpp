#include "host/io/data/discover.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "host/io/bytes/text.hpp"

namespace flashcnn::io {
namespace {

constexpr int kMaxDataFileDepth = 3;

fs::path strip_gzip_extension(const fs::path& file) {
  const fs::path name = lowercase(file.filename().string());
  return name.extension() == ".gz" ? name.stem() : name;
}

bool has_extension(const fs::path& file, std::initializer_list<std::string_view> extensions) {
  return is_one_of(strip_gzip_extension(file).extension().string(), extensions);
}

// Whether one is the other compressed, or decompressed into a directory of its own name.
bool are_copies(const fs::path& a, const fs::path& b) {
  const auto get_words = [](const fs::path& file) {
    return split_words(strip_gzip_extension(file).string());
  };
  const auto get_directory = [&](const fs::path& file) {
    const fs::path parent = file.parent_path();
    return get_words(parent) == get_words(file) ? parent.parent_path() : parent;
  };
  return get_words(a) == get_words(b) && get_directory(a) == get_directory(b);
}

void collect_data_files(const DirectoryTree& tree, int depth, std::vector<fs::path>& files) {
  std::ranges::copy_if(tree.other_files, std::back_inserter(files), [](const fs::path& file) {
    return has_idx_name(file) || has_extension(file, {".csv", ".tsv", ".npy", ".npz"});
  });
  if (depth == kMaxDataFileDepth) return;
  for (const DirectoryTree& child : tree.children) collect_data_files(child, depth + 1, files);
}

// Of several label files for one file of images, those of its own format count.
void attach_label_file(Candidate& candidate, std::vector<fs::path> label_files) {
  const auto has_other_format = [&](const fs::path& file) {
    return has_idx_name(file) != has_idx_name(candidate.path) ||
           has_extension(file, {".csv", ".tsv"}) != has_extension(candidate.path, {".csv", ".tsv"});
  };
  if (!std::ranges::all_of(label_files, has_other_format)) {
    std::erase_if(label_files, has_other_format);
  }
  if (label_files.size() > 1) {
    throw_data_error("the labels of {} could be {} or {}; remove or rename one",
                     candidate.path.string(), label_files[0].string(), label_files[1].string());
  }
  if (!label_files.empty()) candidate.label_file = label_files.front();
}

// Replaces `.npy` files without labels that share a directory and a split, like cat.npy and
// dog.npy, by one candidate. Files that differ only in a number, like part1.npy, are no classes.
void merge_class_files(std::vector<Candidate>& candidates) {
  std::map<std::pair<fs::path, Part>, std::vector<Candidate>> groups;
  std::erase_if(candidates, [&](const Candidate& file) {
    if (!has_extension(file.path, {".npy"}) || !file.label_file.empty()) return false;
    groups[{file.path.parent_path(), file.name.part}].push_back(file);
    return true;
  });
  for (const auto& [key, files] : groups) {
    Candidate merged{key.first, {key.second}};
    std::set<std::string> identifiers;
    for (const Candidate& file : files) {
      const std::string stem = file.path.stem();
      const NameParts name = parse_name(stem);
      if (name.content != Content::unnamed || name.group_name.empty()) break;
      merged.files.push_back(file.path);
      merged.class_names.push_back(name.part == Part::unnamed ? stem : name.group_name);
      identifiers.insert(to_number(stem) ? stem : name.get_stem());
    }
    if (files.size() > 1 && identifiers.size() == files.size()) {
      candidates.push_back(std::move(merged));
    } else {
      candidates.insert(candidates.end(), files.begin(), files.end());
    }
  }
}

using Directories = std::vector<const DirectoryTree*>;

Directories get_image_directories(const DirectoryTree& tree) {
  Directories directories;
  for (const DirectoryTree& child : tree.children) {
    if (child.has_image_files()) directories.push_back(&child);
  }
  return directories;
}

NameParts parse_directory_name(const DirectoryTree* tree) {
  return parse_name(tree->path.filename().string());
}

// Among other vehicles, "train" is a class: it is the only such name, and is laid out like the
// rest.
bool are_splits(const Directories& directories) {
  Directories named;
  Directories unnamed;
  for (const DirectoryTree* directory : directories) {
    (parse_directory_name(directory).part == Part::unnamed ? unnamed : named).push_back(directory);
  }
  const auto has_subdirectories = [](const DirectoryTree* directory) {
    return !get_image_directories(*directory).empty();
  };
  if (unnamed.empty()) return true;
  if (std::ranges::none_of(named, has_subdirectories)) return false;
  const auto is_laid_out_alike = [&](const DirectoryTree* directory) {
    return std::ranges::any_of(directory->children, [&](const DirectoryTree& child) {
      return fs::is_directory(named.front()->path / child.path.filename());
    });
  };
  return named.size() > 1 || std::ranges::count_if(unnamed, is_laid_out_alike) < 2;
}

void find_image_directories(const DirectoryTree& tree, Part part,
                            std::vector<Candidate>& candidates) {
  const Directories children = get_image_directories(tree);
  const bool has_splits =
      children.size() > (part == Part::unnamed ? 0U : 1U) && are_splits(children);
  // Archives wrap their content, and ImageFolder needs a subdirectory for images without labels.
  const bool is_wrapper =
      children.size() == 1 && (!get_image_directories(*children.front()).empty() ||
                               parse_directory_name(children.front()).group_name.empty());
  if (has_splits || is_wrapper) {
    for (const DirectoryTree* child : children) {
      find_image_directories(*child, has_splits ? parse_directory_name(child).part : part,
                             candidates);
    }
    return;
  }

  Candidate candidate{.path = tree.path, .name = {part}, .is_image_directory = true};
  const bool has_leaf = std::ranges::any_of(
      children, [](const DirectoryTree* child) { return get_image_directories(*child).empty(); });
  for (const DirectoryTree* child : children) {
    const std::size_t subdirectory_count = get_image_directories(*child).size();
    require_data(
        !has_leaf || subdirectory_count < children.size() || !child->image_files.empty(),
        "{} could be one class, or a data set of {} classes; give that directory itself, or "
        "move its images out of their subdirectories",
        child->path.string(), subdirectory_count);
    child->collect(&DirectoryTree::image_files, candidate.files);
    candidate.class_names.resize(candidate.files.size(), child->path.filename());
  }
  if (children.empty()) candidate.files = tree.image_files;
  if (!candidate.files.empty()) candidates.push_back(std::move(candidate));
}

std::string list_directory(const fs::path& directory) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    names.push_back(entry.path().filename().string() + (entry.is_directory() ? "/" : ""));
  }
  std::ranges::sort(names);
  return list_some(names);
}

}  // namespace

bool has_idx_name(const fs::path& file) {
  const std::string name = strip_gzip_extension(file);
  const std::vector<std::string> words = split_words(name);
  return !words.empty() && (words.back().starts_with("idx") || words.back() == "ubyte" ||
                            (words.back() == "int" && name.find("idx") != std::string::npos));
}

std::vector<Candidate> find_data_files(const DirectoryTree& tree) {
  std::vector<fs::path> files;
  collect_data_files(tree, 0, files);
  // Of two copies, the uncompressed or the nearer comes first.
  std::ranges::stable_sort(files, {}, [](const fs::path& file) { return file.native().size(); });
  std::map<std::pair<std::string, Part>, std::vector<fs::path>> image_files, label_files;
  for (const fs::path& file : files) {
    const NameParts name = parse_name(file.lexically_relative(tree.path).string());
    auto& group =
        (name.content == Content::labels ? label_files : image_files)[{name.group_name, name.part}];
    if (std::ranges::none_of(group,
                             [&](const fs::path& other) { return are_copies(file, other); })) {
      group.push_back(file);
    }
  }
  std::vector<Candidate> candidates;
  for (const auto& [key, group] : image_files) {
    for (const fs::path& file : group) {
      candidates.push_back({file, {key.second, Content::images, key.first}, {file}});
      attach_label_file(candidates.back(), label_files[key]);
    }
  }
  // A file such as train_with_labels.csv may hold images too.
  for (const auto& [key, group] : label_files) {
    if (image_files.contains(key)) continue;
    for (const fs::path& file : group) {
      candidates.push_back({file, {key.second, Content::labels, key.first}, {file}});
    }
  }
  return candidates;
}

std::vector<Candidate> find_candidates(const DirectoryTree& tree) {
  std::vector<Candidate> candidates = find_data_files(tree);
  merge_class_files(candidates);
  find_image_directories(tree, Part::unnamed, candidates);
  return candidates;
}

Candidate find_candidate_of_file(const fs::path& file) {
  Candidate alone{file, {}, {file}};
  if (!has_idx_name(file) && !has_extension(file, {".csv", ".tsv", ".npy", ".npz"})) return alone;
  const NameParts name = parse_name(file.filename().string());
  // A CSV file may hold images, whatever its name says.
  if (name.content == Content::labels && has_extension(file, {".csv", ".tsv"})) return alone;
  DirectoryTree tree = scan_directory(file.has_parent_path() ? file.parent_path() : ".", 0);
  // Only the file itself and its possible partners remain.
  std::erase_if(tree.other_files, [&](const fs::path& other) {
    const NameParts other_name = parse_name(other.filename().string());
    const bool is_partner =
        other_name.group_name == name.group_name && other_name.part == name.part &&
        (other_name.content == Content::labels) != (name.content == Content::labels);
    return !is_partner && other.filename() != file.filename();
  });
  for (fs::path& other : tree.other_files) other = file.parent_path() / other.filename();
  tree.path = file.parent_path();
  const std::vector<Candidate> candidates = find_data_files(tree);
  return candidates.size() == 1 ? candidates.front() : alone;
}

void reject_unpaired_file(const fs::path& file, std::string_view missing) {
  throw_data_error(
      "looked for the {0} of {1}, under a like name with '{0}' in it, and its directory holds {2}",
      missing, file.string(), list_directory(file.parent_path()));
}

void reject_empty_directory(const fs::path& directory) {
  throw_data_error(
      "{}: found no images. Looked for IDX files (train-images-idx3-ubyte with "
      "train-labels-idx1-ubyte, compressed or not), .npz, .npy and .csv files, and a subdirectory "
      "of image files per class. It holds {}",
      directory.string(), list_directory(directory));
}

}  // namespace flashcnn::io
