// The flags that control how a data set is loaded.
#pragma once

#include <string>

#include <flashcnn/files.hpp>

#include "host/cli/flags.hpp"

namespace flashcnn::cli {

// Options that cannot be inferred from the data.
class LoadFlags {
 public:
  Flag label_column();
  Flag shape();
  Flag include_training();

  // The options log to `console`.
  [[nodiscard]] LoadOptions options(Console& console) const;

 private:
  LoadOptions options_;
};

// Returns `data` or, if it is empty, the checkpoint's training data.
std::string get_data_location(const std::string& data, const Checkpoint& checkpoint);

}  // namespace flashcnn::cli
