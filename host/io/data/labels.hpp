// From the user's labels, which are numbers or text, to class indices.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// Throws unless `number` is an integer.
std::string format_integer_label(double number);

// Collects the label of one image after another.
class Labels {
 public:
  void add_name(std::string_view name);
  void add_number(double number) { add_name(format_integer_label(number)); }

  [[nodiscard]] ClassLabels finish() &&;

 private:
  std::map<std::string, std::int32_t, std::less<>> classes_;
  std::vector<std::int32_t> labels_;
};

// Without repeats. By value if all are numbers; otherwise by their bytes, as torchvision has it.
std::vector<std::string> sort_class_names(std::vector<std::string> names);

// The index of each of `names` in `class_names`, or -1. A name also matches its Unicode equivalent
// and, if only one class has that value, another spelling of its number.
std::vector<int> match_classes(std::span<const std::string> names,
                               std::span<const std::string> class_names);

// `samples`, whose labels index `names`, with labels that index `class_names`. Throws if a sample's
// class is not there.
Samples relabel(const Samples& samples, std::span<const std::string> names,
                std::span<const std::string> class_names);

}  // namespace flashcnn::io
