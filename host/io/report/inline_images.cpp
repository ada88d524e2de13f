#include "host/io/report/inline_images.hpp"

#include <openssl/evp.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "host/core/require.hpp"
#include "host/io/image_files/plane.hpp"

namespace flashcnn::report {
namespace {

constexpr int kMaxDimension = 128;

using Colour = std::array<std::uint8_t, 3>;

// Evenly spaced from -1 to 1. Lightness grows with magnitude, and the two hues stay apart for the
// common kinds of colour blindness.
constexpr std::array<Colour, 7> kHeat = {{{190, 235, 255},
                                          {60, 160, 245},
                                          {30, 75, 160},
                                          {14, 16, 24},
                                          {150, 55, 30},
                                          {245, 135, 35},
                                          {255, 235, 170}}};

Colour heat(float value) {
  const float position = (std::clamp(value, -1.0F, 1.0F) + 1) / 2 * (kHeat.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), kHeat.size() - 2);
  Colour colour{};
  for (std::size_t i = 0; i < colour.size(); ++i) {
    colour[i] = std::lround(std::lerp(kHeat[below][i], kHeat[below + 1][i], position - below));
  }
  return colour;
}

io::Plane<float> shrunk(std::span<const float> values, Extent extent) {
  io::Plane<float> plane{extent, {values.begin(), values.begin() + extent.area()}};
  if (std::max(extent.rows, extent.columns) <= kMaxDimension) return plane;
  return io::resize(plane, io::scale_to_max_dimension(extent, kMaxDimension));
}

std::string png_in_base64(std::span<const Colour> pixels, Extent extent) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = extent.columns;
  image.height = extent.rows;
  image.format = PNG_FORMAT_RGB;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<unsigned char> file(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    fail<Error>("cannot make a PNG: {}", image.message);
  }
  std::vector<unsigned char> text((size + 2) / 3 * 4 + 1);
  const int length = EVP_EncodeBlock(text.data(), file.data(), static_cast<int>(size));
  return {text.begin(), text.begin() + length};
}

Html element(std::span<const Colour> pixels, Extent extent, std::string_view description) {
  return Html("<img alt='{}' src='data:image/png;base64,{}'>", description,
              png_in_base64(pixels, extent));
}

}  // namespace

Html photograph(std::span<const float> image, ImageShape shape, std::string_view description) {
  // Real inputs need not lie between 0 and 1.
  const double black = std::min(std::ranges::min(image), 0.0F);
  const double white = std::max(std::ranges::max(image), 1.0F);
  std::vector<Colour> pixels;
  Extent extent;
  for (int channel = 0; channel < 3; ++channel) {
    const int start = shape.channels == 3 ? channel * shape.extent().area() : 0;
    const io::Plane<float> plane = shrunk(image.subspan(start), shape.extent());
    extent = plane.extent;
    pixels.resize(plane.values.size());
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      pixels[i][channel] = std::lround(255 * (plane.values[i] - black) / (white - black));
    }
  }
  return element(pixels, extent, description);
}

Html heat_map(std::span<const float> plane, Extent extent, float limit,
              std::string_view description) {
  const io::Plane<float> shown = shrunk(plane, extent);
  std::vector<Colour> pixels(shown.values.size());
  std::ranges::transform(shown.values, pixels.begin(), [&](float x) { return heat(x / limit); });
  return element(pixels, shown.extent, description);
}

float heat_limit(std::span<const float> values) {
  constexpr std::size_t kValuesPerOutlier = 200;
  std::vector<float> sizes;
  for (const float value : values) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return 1;
  const auto limit =
      sizes.end() - 1 - static_cast<std::ptrdiff_t>(sizes.size() / kValuesPerOutlier);
  std::nth_element(sizes.begin(), limit, sizes.end());
  return *limit;
}

Html heat_legend(float limit) {
  Html stops;
  for (const auto& [red, green, blue] : kHeat) stops += Html(",rgb({} {} {})", red, green, blue);
  return Html(
      "<p class='scale'>−{0:.2g}<i style='background:linear-gradient(90deg{1})'></i>+{0:.2g}</p>",
      limit, stops);
}

}  // namespace flashcnn::report
