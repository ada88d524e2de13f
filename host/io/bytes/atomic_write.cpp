// Atomic replacement: write a temporary file in the same directory, sync it and rename it.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

#include <flashcnn/files.hpp>

#include "host/io/bytes/errors.hpp"

namespace flashcnn {
namespace io {
namespace {

// The file that a link points to is replaced, not the link.
fs::path follow_links(fs::path file) {
  constexpr int kMaxLinks = 40;
  std::error_code left_to_stat;
  for (int links = 0; links < kMaxLinks && fs::is_symlink(file, left_to_stat); ++links) {
    file = file.parent_path() / fs::read_symlink(file);
  }
  return fs::absolute(file);
}

// The new content of a file. Where the file system supports O_TMPFILE, it has no name until it is
// complete, so that even a killed process leaves no temporary file.
class Replacement {
 public:
  explicit Replacement(const fs::path& file)
      : target_(follow_links(file)),
        temporary_path_(target_.parent_path() /
                        fmt::format(".flashcnn-{:08x}", std::random_device()())) {
    struct stat old{};
    const bool exists = stat(target_.c_str(), &old) == 0;
    check_errno(exists ? access(target_.c_str(), W_OK) == 0 : errno == ENOENT);
    require_data(!exists || S_ISREG(old.st_mode), "it is a directory or a device");
    require_data(fs::is_directory(target_.parent_path()), "its directory does not exist");
    if (exists) old_mode_ = old.st_mode & ACCESSPERMS;

    const mode_t mode = old_mode_.value_or(DEFFILEMODE);
    descriptor_ = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    if (descriptor_ >= 0 && access(unnamed().c_str(), F_OK) == 0) return;
    close(descriptor_);
    descriptor_ = open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
    check_errno(descriptor_ >= 0);
    has_name_ = true;
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    close(descriptor_);
    if (has_name_) unlink(temporary_path_.c_str());
  }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t written = TEMP_FAILURE_RETRY(write(descriptor_, bytes.data(), bytes.size()));
      check_errno(written >= 0);
      bytes.remove_prefix(written);
    }
  }

  void commit() {
    if (old_mode_) fchmod(descriptor_, *old_mode_);  // Not every file system has modes.
    check_errno(fsync(descriptor_) == 0);
    check_errno(has_name_ || linkat(AT_FDCWD, unnamed().c_str(), AT_FDCWD, temporary_path_.c_str(),
                                    AT_SYMLINK_FOLLOW) == 0);
    has_name_ = true;
    check_errno(rename(temporary_path_.c_str(), target_.c_str()) == 0);
    has_name_ = false;
    // If this fails, a power loss restores the old file, which is also complete.
    const int directory = open(target_.parent_path().c_str(), O_DIRECTORY | O_CLOEXEC);
    fsync(directory);
    close(directory);
  }

 private:
  [[nodiscard]] std::string unnamed() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

  fs::path target_, temporary_path_;
  std::optional<mode_t> old_mode_;
  int descriptor_ = -1;
  bool has_name_ = false;
};

template <class Work>
void replace(const fs::path& file, Work work) {
  require_data(!file.empty(), "cannot write a file without a name");
  with_error_context("cannot write " + file.string(), [&] {
    Replacement replacement(file);
    work(replacement);
  });
}

}  // namespace
}  // namespace io

void write_atomically(const std::filesystem::path& file, std::span<const std::string_view> pieces) {
  io::replace(file, [&](io::Replacement& replacement) {
    for (const std::string_view chunk : pieces) replacement.append(chunk);
    replacement.commit();
  });
}

void require_writable(const std::filesystem::path& file) {
  io::replace(file, [](const io::Replacement& trial) { trial.append("a full disk refuses this"); });
}

}  // namespace flashcnn
