#include "host/io/data/directory_tree.hpp"

#include <algorithm>

#include <flashcnn/files.hpp>

#include "host/io/bytes/text.hpp"
#include "host/io/data/names.hpp"

namespace flashcnn {
namespace io {
namespace {

// `ancestors` are the canonical paths of the directories above `directory`.
DirectoryTree scan_below(const fs::path& directory, int max_depth,
                         std::vector<fs::path> ancestors) {
  DirectoryTree tree{directory};
  if (max_depth < 0) return tree;
  const fs::path canonical = fs::canonical(directory);
  if (std::ranges::count(ancestors, canonical) > 0) return tree;
  ancestors.push_back(canonical);
  for (const fs::directory_entry& entry :
       fs::directory_iterator(directory, fs::directory_options::skip_permission_denied)) {
    if (is_hidden(entry.path().filename().string())) continue;
    if (std::error_code broken_link; entry.is_directory(broken_link)) {
      tree.children.push_back(scan_below(entry, max_depth - 1, ancestors));
    } else {
      const bool is_image = is_one_of(lowercase(entry.path().extension().string()),
                                      {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".pgm", ".ppm"});
      (is_image ? tree.image_files : tree.other_files).push_back(entry);
    }
  }
  std::ranges::sort(tree.image_files, {}, &fs::path::native);
  std::ranges::sort(tree.other_files, {}, &fs::path::native);
  std::ranges::sort(tree.children, {}, &DirectoryTree::path);
  return tree;
}

}  // namespace

bool DirectoryTree::has_image_files() const {
  return !image_files.empty() || std::ranges::any_of(children, &DirectoryTree::has_image_files);
}

void DirectoryTree::collect(std::vector<fs::path> DirectoryTree::* files,
                            std::vector<fs::path>& all) const {
  all.insert(all.end(), (this->*files).begin(), (this->*files).end());
  for (const DirectoryTree& child : children) child.collect(files, all);
}

DirectoryTree scan_directory(const fs::path& directory, int max_depth) {
  return with_error_context(directory.string(),
                            [&] { return scan_below(directory, max_depth, {}); });
}

}  // namespace io

std::vector<std::filesystem::path> find_pictures(const std::filesystem::path& directory) {
  std::vector<std::filesystem::path> files;
  io::scan_directory(directory).collect(&io::DirectoryTree::image_files, files);
  return files;
}

}  // namespace flashcnn
