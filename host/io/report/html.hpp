// Injection-safe markup: tags come only from literal patterns, and every inserted string is
// escaped.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include <flashcnn/shape.hpp>

namespace flashcnn::report {

class Html {
  template <class T>
  using Inserted = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

 public:
  Html() = default;
  template <class... Args>
  explicit Html(fmt::format_string<Inserted<Args>...> pattern, const Args&... args)
      : markup_(fmt::format(pattern, insert(args)...)) {}

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  [[nodiscard]] const std::string& markup() const { return markup_; }

 private:
  static std::string insert(std::string_view text);
  static std::string insert(const Html& html) { return html.markup_; }
  template <class T>
    requires std::is_arithmetic_v<T>
  static T insert(T number) {
    return number;
  }

  std::string markup_;
};

Html section(std::string_view id, std::string_view heading, std::string_view lead,
             const Html& body);

// "60,000".
std::string grouped(std::int64_t number);
// "1 epoch", "2,000 epochs".
std::string counted(std::int64_t number, std::string_view noun);
// "99.12%". Only 0 and 1 are shown as 0% and 100%.
std::string percent(double fraction);
// "1 × 28 × 28", or "10" for a vector.
std::string dimensions(ImageShape shape);

}  // namespace flashcnn::report
