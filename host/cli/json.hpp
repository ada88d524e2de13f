#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(auto& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
};

namespace flashcnn::cli {

using Json = nlohmann::ordered_json;

// An array of numbers if every name is an integer, and otherwise of strings.
Json make_json_labels(const std::vector<std::string>& class_names);

}  // namespace flashcnn::cli
