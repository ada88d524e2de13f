// Any input may be rejected with a `DataError`. Anything else that goes wrong is a finding.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <string>

#include <flashcnn/error.hpp>
#include <flashcnn/files.hpp>

namespace flashcnn::fuzz {

using Bytes = std::span<const std::uint8_t>;

inline void check_invariant(bool condition) {
  if (!condition) std::abort();
}

class MemoryFile {
 public:
  explicit MemoryFile(Bytes bytes) {
    check_invariant(write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes));
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::filesystem::path path() const {
    return "/proc/self/fd/" + std::to_string(descriptor_);
  }

 private:
  int descriptor_ = memfd_create("input", 0);
};

template <class Read>
int read_or_reject(Bytes bytes, Read read) {
  try {
    read(MemoryFile(bytes).path());
  } catch (const DataError& rejection) {
    check_invariant(*rejection.what() != '\0');
  }
  return 0;
}

}  // namespace flashcnn::fuzz
