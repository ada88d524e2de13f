#include "host/cli/json.hpp"

#include <cstdlib>

namespace flashcnn::cli {

Json make_json_labels(const std::vector<std::string>& class_names) {
  Json numbers = Json::array();
  for (const std::string& name : class_names) {
    const long long number = std::strtoll(name.c_str(), nullptr, 10);
    if (std::to_string(number) != name) return class_names;
    numbers.push_back(number);
  }
  return numbers;
}

}  // namespace flashcnn::cli
