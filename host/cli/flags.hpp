// Parses the values of flags.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <string>
#include <type_traits>

#include <flashcnn/names.hpp>

#include "host/cli/command.hpp"

namespace flashcnn::cli {

template <class T>
T parse(const std::string& text) {
  if constexpr (std::is_enum_v<T>) {
    return from_name<T>(text);
  } else {
    T number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && *end == '\0' && std::isfinite(static_cast<double>(number)))
      return number;
    throw InvalidArgument(fmt::format("'{}' is not {}", text,
                                      std::is_integral_v<T> ? "an integer in range" : "a number"));
  }
}

// Also accepts the names of the losses in torch.nn.functional.
template <>
Loss parse<Loss>(const std::string& text);

int parse_positive(const std::string& text);

// Returns one more part than `text` has separators.
std::vector<std::string> split(const std::string& text, char separator);

// What --help shows for a value of this type.
template <class T>
std::string value_name() {
  if constexpr (std::is_enum_v<T>) return fmt::format("{}", fmt::join(kNames<T>, "|"));
  return std::is_integral_v<T> ? "N" : "X";
}

// Rejects an empty value, which is usually an unset shell variable.
Flag text_flag(std::string name, std::string value_name, std::string help, std::string& target);

Flags concatenate(std::initializer_list<Flags> groups);

}  // namespace flashcnn::cli
