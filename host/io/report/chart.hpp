#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "host/io/report/html.hpp"

namespace flashcnn::report {

struct Series {
  struct Point {
    int epoch;
    double value;
  };

  std::string_view name;  // Also its class in the style sheet.
  std::vector<Point> points{};
};

// Lines over the epochs, from zero up, as inline SVG. `unit` follows each value.
Html chart(std::string_view title, std::string_view unit, std::span<const Series> all);

}  // namespace flashcnn::report
