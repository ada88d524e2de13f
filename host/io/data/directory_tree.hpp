// The files in and below a directory, without hidden ones.
#pragma once

#include <vector>

#include "host/io/bytes/errors.hpp"

namespace flashcnn::io {

// Each list is sorted by name.
struct DirectoryTree {
  fs::path path;
  std::vector<fs::path> image_files{}, other_files{};
  std::vector<DirectoryTree> children{};

  [[nodiscard]] bool has_image_files() const;
  // Appends `files` of this directory and of all below it to `all`.
  void collect(std::vector<fs::path> DirectoryTree::* files, std::vector<fs::path>& all) const;
};

// Descends at most `max_depth` levels, and follows links that form no loop.
DirectoryTree scan_directory(const fs::path& directory, int max_depth = 32);

}  // namespace flashcnn::io
