// Lists everything in a directory that could be a split of a data set.
#pragma once

#include <string>
#include <vector>

#include "host/io/data/directory_tree.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn::io {

struct Candidate {
  fs::path path;  // Its only file, or the directory of its files.
  NameParts name{};
  std::vector<fs::path> files{};
  std::vector<std::string> class_names{};  // One per file, or none.
  fs::path label_file{};                   // May be empty.
  bool is_image_directory = false;
};

// IDX, NumPy and CSV files, with their label files, up to three levels down.
std::vector<Candidate> find_data_files(const DirectoryTree& tree);

// The same, with one `.npy` file per class as one candidate, and the directories of image files.
std::vector<Candidate> find_candidates(const DirectoryTree& tree);

// The candidate of which `file` is the images or the labels.
Candidate find_candidate_of_file(const fs::path& file);

// Both say what was looked for, and what is there.
[[noreturn]] void reject_unpaired_file(const fs::path& file, std::string_view missing);
[[noreturn]] void reject_empty_directory(const fs::path& directory);

bool has_idx_name(const fs::path& file);

}  // namespace flashcnn::io
