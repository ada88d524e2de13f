// Numbers as <img> elements that carry their own PNG. Large ones are averaged down.
#pragma once

#include <span>
#include <string_view>

#include <flashcnn/shape.hpp>

#include "host/io/report/html.hpp"

namespace flashcnn::report {

// In colour if it has three channels, and otherwise the first channel in grey.
Html photograph(std::span<const float> image, ImageShape shape, std::string_view description);

// Blue below zero, black at zero and orange above, at their brightest from `limit` on.
Html heat_map(std::span<const float> plane, Extent extent, float limit,
              std::string_view description);

// A `limit` for these values that a few outliers do not decide, as they would leave the rest dark.
float heat_limit(std::span<const float> values);

Html heat_legend(float limit);

}  // namespace flashcnn::report
