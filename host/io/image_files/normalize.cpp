#include "host/io/image_files/normalize.hpp"

#include <algorithm>
#include <cmath>

#include "host/io/image_files/strokes.hpp"

namespace flashcnn::io {
namespace {

constexpr int kMinForeground = 32;

Footprint measure_footprint(std::span<const std::uint8_t> pixels, Extent extent, int faintest) {
  Footprint footprint;
  for (int row = 0, i = 0; row < extent.rows; ++row) {
    for (int column = 0; column < extent.columns; ++column, ++i) {
      if (pixels[i] >= faintest) footprint.add(row, column, pixels[i]);
    }
  }
  return footprint;
}

struct Tolerance {
  double foreground;  // A fraction of the area.
  double off_centre;  // A fraction of the side.
};

// The size of its foreground if the image is mostly black with bright foreground in the middle;
// otherwise 0.
int measure_centred_glyph_size(std::span<const std::uint8_t> pixels, Extent extent,
                               Tolerance tolerance) {
  const Footprint foreground = measure_footprint(pixels, extent, kMinForeground);
  const auto inked = std::ranges::count_if(pixels, [](int x) { return x >= kMinForeground; });
  const auto centred = [&](double mean, int edge_length) {
    return std::abs(mean + 0.5 - edge_length / 2.0) <= tolerance.off_centre * edge_length;
  };
  const bool is_normalized = std::ranges::max(pixels) >= 200 &&
                             static_cast<double>(inked) <= tolerance.foreground * extent.area() &&
                             centred(foreground.mean_row(), extent.rows) &&
                             centred(foreground.mean_column(), extent.columns);
  return is_normalized ? foreground.max_dimension() : 0;
}

bool is_about(int size, int ink_box) { return size > 0 && std::abs(size - ink_box) <= ink_box / 6; }

void stamp_disc(Plane<std::uint8_t>& canvas, double row, double column, double radius) {
  const auto within = [](double position, int edge_length) {
    return std::clamp(static_cast<int>(std::ceil(position)), 0, edge_length);
  };
  for (int y = within(row - radius, canvas.extent.rows);
       y < within(row + radius, canvas.extent.rows); ++y) {
    const double reach = std::sqrt(std::max(radius * radius - (y - row) * (y - row), 0.0));
    const auto line = canvas.values.begin() + std::ptrdiff_t{y} * canvas.extent.columns;
    std::fill(line + within(column - reach, canvas.extent.columns),
              line + within(column + reach, canvas.extent.columns), 255);
  }
}

// Fitted to a square of this side.
Plane<std::uint8_t> thicken_strokes(const Plane<std::uint8_t>& strokes, int edge_length) {
  constexpr double kStrokeWidth = 0.13;  // Of the side, as in MNIST.
  const Footprint foreground = measure_footprint(strokes.values, strokes.extent, 1);
  const double width =
      std::min(stroke_width(strokes, foreground.mass) / foreground.max_dimension(), kStrokeWidth);
  const double growth = edge_length * (kStrokeWidth - width) / (1 - width);
  const double scale = (edge_length - growth) / foreground.max_dimension();
  const double radius = std::max(growth / 2, 0.75 * std::max(scale, 1.0));
  const auto place = [&](int position) { return growth / 2 + (position + 0.5) * scale - 0.5; };

  Plane<std::uint8_t> canvas{{edge_length, edge_length}};
  for (int row = foreground.top; row <= foreground.bottom; ++row) {
    for (int column = foreground.left; column <= foreground.right; ++column) {
      if (strokes.at(row, column) == 0) continue;
      stamp_disc(canvas, place(row - foreground.top), place(column - foreground.left), radius);
    }
  }
  return canvas;
}

}  // namespace

int measure_glyph_box_size(const Samples& samples) {
  constexpr int kImagesRead = 256;
  constexpr int kSmallestBox = 10;
  // Bold handwriting covers a smaller fraction than this, and most objects a larger one.
  constexpr Tolerance kTolerance{.foreground = 0.42, .off_centre = 0.1};
  const ImageShape shape = samples.shape();
  if (samples.pixels().empty() || shape.channels != 1) return 0;
  std::vector<int> sizes;
  for (int i = 0; i < samples.count(); i += (samples.count() + kImagesRead - 1) / kImagesRead) {
    sizes.push_back(
        measure_centred_glyph_size(samples.slice(i, 1).pixels(), shape.extent(), kTolerance));
  }
  std::ranges::sort(sizes);
  const int box = sizes[sizes.size() / 2];
  // If size or position varies, it may distinguish the classes and must not be normalised.
  const auto alike = std::ranges::count_if(sizes, [&](int size) { return is_about(size, box); });
  const bool fits = box >= kSmallestBox && box <= std::min(shape.rows, shape.columns);
  return fits && 5 * alike >= 4 * std::ssize(sizes) ? box : 0;
}

bool is_mnist_normalized(const Plane<std::uint8_t>& image, int ink_box) {
  return is_about(measure_centred_glyph_size(image.values, image.extent,
                                             {.foreground = 0.5, .off_centre = 0.045}),
                  ink_box);
}

bool is_centred_on_black(Plane<std::uint8_t> image, int ink_box) {
  const int peak = std::ranges::max(image.values);
  if (peak == 0) return true;
  if (peak < 200) {
    for (std::uint8_t& pixel : image.values) pixel = pixel * 255 / peak;
  }
  const int size = measure_centred_glyph_size(image.values, image.extent,
                                              {.foreground = 0.5, .off_centre = 0.1});
  return size > 0 && std::abs(size - ink_box) <= ink_box / 3;
}

Plane<std::uint8_t> redraw(const Plane<std::uint8_t>& strokes, Extent extent, int ink_box) {
  constexpr int kFineBox = 160;
  const int zoom = std::max(kFineBox / ink_box, 1);
  const Plane<std::uint8_t> fine = thicken_strokes(strokes, ink_box * zoom);
  const Footprint foreground = measure_footprint(fine.values, fine.extent, 1);
  // MNIST's centre of mass is pixel (14, 14) of 28, half a pixel past the middle.
  const auto offset = [&](int edge_length, double mean) {
    return static_cast<int>(std::lround((edge_length + 1) * zoom / 2.0 - 0.5 - mean));
  };
  const int down = offset(extent.rows, foreground.mean_row());
  const int right = offset(extent.columns, foreground.mean_column());

  Plane<float> image{extent};
  for (int y = std::max(down, 0); y < std::min(down + fine.extent.rows, extent.rows * zoom); ++y) {
    for (int x = std::max(right, 0);
         x < std::min(right + fine.extent.columns, extent.columns * zoom); ++x) {
      image.at(y / zoom, x / zoom) +=
          static_cast<float>(fine.at(y - down, x - right)) / (zoom * zoom);
    }
  }
  return round_to_bytes(image);
}

}  // namespace flashcnn::io
