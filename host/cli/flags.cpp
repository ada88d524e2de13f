#include "host/cli/flags.hpp"

namespace flashcnn::cli {

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
    end = text.find(separator, start);
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

template <>
Loss parse<Loss>(const std::string& text) {
  if (text == "cross_entropy") return Loss::softmax;
  if (text == "binary_cross_entropy_with_logits") return Loss::sigmoid;
  return text == "mse_loss" ? Loss::mse : from_name<Loss>(text);
}

int parse_positive(const std::string& text) {
  const int number = parse<int>(text);
  if (number < 1) throw InvalidArgument(fmt::format("it must be at least 1, not {}", number));
  return number;
}

Flag text_flag(std::string name, std::string value_name, std::string help, std::string& target) {
  return {std::move(name), std::move(value_name), std::move(help), [&](const std::string& text) {
            if (text.empty()) throw InvalidArgument("it is empty");
            target = text;
          }};
}

Flags concatenate(std::initializer_list<Flags> groups) {
  Flags all;
  for (const Flags& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace flashcnn::cli
