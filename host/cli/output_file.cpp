#include "host/cli/output_file.hpp"

#include <flashcnn/files.hpp>

#include "host/core/require.hpp"

namespace flashcnn::cli {

namespace fs = std::filesystem;

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return fs::equivalent(a, b, error);
}

bool has_content(const fs::path& file) {
  std::error_code error;
  return fs::is_regular_file(file, error) && !fs::is_empty(file, error);
}

void require_replaceable(const std::string& output, std::initializer_list<std::string> inputs,
                         std::string_view kind, bool (*is_same_kind)(const fs::path&)) {
  if (has_content(output)) {
    for (const std::string& input : inputs) {
      require(!is_same_file(output, input),
              "--out: {} would replace {}, which is the data or another input", kind, input);
    }
    require(is_same_kind(output),
            "--out: {} exists and is not {}, which would replace it; choose another name", output,
            kind);
  }
  require_writable(output);
}

}  // namespace flashcnn::cli
