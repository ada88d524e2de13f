// What the name of a file, a directory, an array or a column says about its content.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flashcnn::io {

// In order of preference within each group: a named training split, then an unnamed one; a test
// split, then a validation split.
enum class Part : std::uint8_t { train, unnamed, test, validation };
enum class Content : std::uint8_t { unnamed, images, labels };

struct NameParts {
  Part part = Part::unnamed;
  Content content = Content::unnamed;
  std::string group_name{};  // The other words, which the files of one data set share.

  // Without the numbers, which may count a split's images or its parts.
  [[nodiscard]] std::string get_stem() const;
};

// Splits a name into lowercase words: "trainX_28.gz" gives train, x, 28, gz.
std::vector<std::string> split_words(std::string_view name);

// Parses a name or a path, in which later words override earlier ones.
NameParts parse_name(std::string_view name);

// Whether a column name denotes the label.
bool is_label_name(std::string_view name);

bool is_hidden(std::string_view file_name);
bool is_emnist(std::string_view file_name);

}  // namespace flashcnn::io
