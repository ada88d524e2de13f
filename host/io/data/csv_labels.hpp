#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "host/io/data/labels.hpp"

namespace flashcnn::io {

// A column of labels, in which a spreadsheet's error or a typo must not become a class.
class LabelColumn {
 public:
  // `fields` is one label, or a one-hot row.
  void add(std::span<const std::string_view> fields, std::int64_t line);

  // Numbers are spelt as plain integers, unless that would merge classes, such as 100 and 1E2.
  ClassLabels finish(const LoadContext& context) &&;

 private:
  struct Use {
    std::int64_t first_line;
    int count = 0;
  };

  Labels labels_;
  std::map<std::string, Use> texts_;
  int number_count_ = 0;
};

// The index of the only 1 among zeros, if that is what `fields` are.
std::optional<int> decode_one_hot(std::span<const std::string_view> fields);

}  // namespace flashcnn::io
