// What the examples share: `main`, and images to and from text.
#pragma once

#include <cstdio>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <flashcnn/flashcnn.hpp>

namespace example {

// From the command line, which is `[DEVICE [DATA]]`.
struct Arguments {
  flashcnn::Execution execution;
  std::string data;
};

// Each example defines this.
void run(const Arguments& arguments);

// Prints the leading values as channels side by side: blocks above zero and strokes below, heavier
// the larger they are.
void show(std::string_view title, std::span<const float> values, flashcnn::ImageShape shape);
// The same for real-valued samples.
void show(std::string_view title, const flashcnn::Samples& samples);
void print(std::string_view name, std::span<const float> values);

// Images that stand side by side, with spaces between them. '#' is 1 and '.' is `background`.
flashcnn::Samples from_drawing(std::string_view drawing, flashcnn::ImageShape shape,
                               float background);

// NaN if any is.
double compute_max_difference(std::span<const float> a, std::span<const float> b);

// Small enough to read in a terminal.
inline constexpr flashcnn::Extent kSmall{10, 10};
flashcnn::Dataset downsample(const flashcnn::Dataset& data);

// A filter for each class, as large as the image.
flashcnn::Model make_template_model(const flashcnn::Dataset& data);

}  // namespace example
