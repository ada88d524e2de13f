#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <flashcnn/error.hpp>

namespace flashcnn {

namespace fs = std::filesystem;

inline std::string read_content(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

inline auto is_rejected_with(const std::string& cause) {
  return ::testing::ThrowsMessage<DataError>(::testing::HasSubstr(cause));
}

// A test with an empty directory of its own.
class TemporaryDirectory : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = ::testing::TempDir() + "flashcnn-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    directory = pattern;
  }
  void TearDown() override { fs::remove_all(directory); }

  fs::path write(const std::string& name, const std::string& content) {
    std::ofstream(directory / name, std::ios::binary) << content;
    return directory / name;
  }

  fs::path directory;
};

}  // namespace flashcnn
