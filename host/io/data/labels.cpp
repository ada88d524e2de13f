#include "host/io/data/labels.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/bytes/text.hpp"

namespace flashcnn {
namespace io {

void Labels::add_name(std::string_view name) {
  auto found = classes_.find(name);
  if (found == classes_.end()) {
    require_data(!name.empty(), "the label is empty");
    require_data(name.size() <= limits::kLabelBytes, "the label {} exceeds the limit of {} bytes",
                 excerpt(name), limits::kLabelBytes);
    require_data(to_utf8(name, "UTF-8").has_value(), "the label {} is not UTF-8; save it as that",
                 excerpt(name));
    require_data(classes_.size() < limits::kClasses, "the labels exceed the limit of {} classes",
                 limits::kClasses);
    found = classes_.emplace(name, classes_.size()).first;
  }
  labels_.push_back(found->second);
}

std::string format_integer_label(double number) {
  constexpr double kLargestExact = 0x1p53;
  require_data(std::abs(number) < kLargestExact && number == std::floor(number),
               "the label {} is not an integer that could name a class", number);
  return std::to_string(static_cast<std::int64_t>(number));
}

ClassLabels Labels::finish() && {
  std::vector<std::string> names(classes_.size());
  for (const auto& [name, index] : classes_) names[index] = name;
  return {std::move(labels_), std::move(names)};
}

std::vector<std::string> sort_class_names(std::vector<std::string> names) {
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  if (std::ranges::all_of(names, [](const auto& name) { return to_number(name).has_value(); })) {
    std::ranges::stable_sort(names, {}, to_number);
  }
  return names;
}

std::vector<int> match_classes(std::span<const std::string> names,
                               std::span<const std::string> class_names) {
  std::map<std::string, int> by_name;
  std::multimap<double, int> by_value;
  for (int index = 0; index < std::ssize(class_names); ++index) {
    by_name.emplace(normalize_unicode(class_names[index]), index);
    if (const auto value = to_number(class_names[index])) by_value.emplace(*value, index);
  }
  std::vector<int> indices;
  for (const std::string& name : names) {
    const auto found = by_name.find(normalize_unicode(name));
    const std::optional<double> value = to_number(name);
    indices.push_back(found != by_name.end()                 ? found->second
                      : value && by_value.count(*value) == 1 ? by_value.find(*value)->second
                                                             : -1);
  }
  return indices;
}

Samples relabel(const Samples& samples, std::span<const std::string> names,
                std::span<const std::string> class_names) {
  const std::vector<int> new_indices = match_classes(names, class_names);
  std::vector<std::int32_t> labels(samples.labels().begin(), samples.labels().end());
  for (std::int32_t& label : labels) {
    if (new_indices.at(label) < 0) {
      throw_data_error("the data has the label {}, and the model knows only {}",
                       excerpt(names[label]), list_some(class_names));
    }
    label = new_indices[label];
  }
  return labels.empty() ? samples : samples.with_labels(std::move(labels));
}

}  // namespace io

void adopt_classes(Dataset& data, std::vector<std::string> class_names) {
  std::vector<std::string> old_names = data.class_names;
  for (auto i = std::ssize(old_names); i < data.classes(); ++i)
    old_names.push_back(std::to_string(i));
  const Samples train = io::relabel(data.train, old_names, class_names);
  data.test = io::relabel(data.test, old_names, class_names);
  data.train = train;
  data.class_names = std::move(class_names);
}

}  // namespace flashcnn
