#include "host/io/checkpoint/tensor_names.hpp"

#include <algorithm>

#include "host/io/bytes/text.hpp"

namespace flashcnn::io {
namespace {

constexpr std::string_view kWeightSuffix = "weight";

TensorNames match_by_prefix(std::span<const Parameter> parameters,
                            const SafetensorsFile::Tensors& tensors) {
  const std::string& first = parameters.front().name;
  for (const auto& entry : tensors) {
    if (entry.first != first && !entry.first.ends_with("." + first)) continue;
    const std::string prefix = entry.first.substr(0, entry.first.size() - first.size());
    TensorNames names;
    for (const Parameter& parameter : parameters) {
      if (tensors.contains(prefix + parameter.name))
        names[parameter.name] = prefix + parameter.name;
    }
    if (names.size() == parameters.size()) return names;
  }
  return {};
}

TensorNames match_by_shape(std::span<const Parameter> parameters,
                           const SafetensorsFile::Tensors& tensors) {
  TensorNames names;
  std::string layer_prefix;  // Of the last weight, which its bias follows.
  for (const Parameter& parameter : parameters) {
    if (!parameter.name.ends_with(kWeightSuffix)) {
      names[parameter.name] = layer_prefix + "bias";
      continue;
    }
    std::vector<std::string> matches;
    for (const auto& [name, tensor] : tensors) {
      if (name.ends_with(kWeightSuffix) && tensor.has_dimensions(parameter.dimensions)) {
        matches.push_back(name);
      }
    }
    if (matches.empty()) return {};
    require_data(matches.size() == 1,
                 "its tensors {} all have the shape of '{}'; name them by their layers' indices",
                 list_some(matches), parameter.name);
    const bool is_taken =
        std::ranges::count(names, matches.front(), &TensorNames::value_type::second) > 0;
    if (is_taken) return {};
    names[parameter.name] = matches.front();
    layer_prefix = matches.front().substr(0, matches.front().size() - kWeightSuffix.size());
  }
  return names;
}

}  // namespace

TensorNames match_tensor_names(const Model& model, const SafetensorsFile::Tensors& tensors) {
  const std::vector<Parameter> parameters = model.parameters();
  if (parameters.empty()) return {};
  const TensorNames names = match_by_prefix(parameters, tensors);
  return names.empty() ? match_by_shape(parameters, tensors) : names;
}

}  // namespace flashcnn::io
