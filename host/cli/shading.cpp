#include "host/cli/shading.hpp"

#include <algorithm>
#include <cmath>

namespace flashcnn::cli {
namespace {

constexpr std::string_view kShades = " .:-=+*#%@";
constexpr int kMaxCells = 32;

// A character is twice as tall as it is wide, so it stands for a block of `2 * step` by `step`.
std::vector<std::string> shade(std::span<const float> image, ImageShape shape, int step) {
  const auto [min_value, max_value] = std::ranges::minmax(image);
  const float black = std::min(min_value, 0.0F);
  const float white = std::max(max_value, 1.0F);
  std::vector<std::string> lines;
  for (int top = 0; top < shape.rows; top += 2 * step) {
    std::string& line = lines.emplace_back();
    for (int left = 0; left < shape.columns; left += step) {
      double sum = 0;
      int count = 0;
      for (int channel = 0; channel < shape.channels; ++channel) {
        for (int row = top; row < std::min(top + 2 * step, shape.rows); ++row) {
          for (int column = left; column < std::min(left + step, shape.columns);
               ++column, ++count) {
            sum += image[(channel * shape.rows + row) * shape.columns + column];
          }
        }
      }
      line +=
          kShades.at(std::lround((sum / count - black) / (white - black) * (kShades.size() - 1)));
    }
  }
  return lines;
}

}  // namespace

void print_shaded(Console& console, const Samples& images, std::span<const std::string> captions) {
  const ImageShape shape = images.shape();
  const int step = (std::max(shape.rows, shape.columns) + kMaxCells - 1) / kMaxCells;
  std::vector<std::string> page;
  std::string footer;
  for (int i = 0; i < images.count(); ++i) {
    const std::vector<std::string> lines = shade(images.input(i), shape, step);
    page.resize(lines.size(), "|");
    for (std::size_t row = 0; row < lines.size(); ++row) page[row] += lines[row] + "|";
    if (!captions.empty()) footer += fmt::format(" {:^{}}", captions[i], lines.front().size());
  }
  if (!footer.empty()) page.push_back(footer);
  for (const std::string& line : page) console.print("{}", line);
}

}  // namespace flashcnn::cli
