#include "host/io/image_files/strokes.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "host/io/image_files/cropped.hpp"

namespace flashcnn::io {
namespace {

float quantile(std::vector<float> values, double fraction) {
  const auto nth = values.begin() +
                   static_cast<std::ptrdiff_t>(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

double variance(const Plane<std::uint8_t>& plane) {
  std::uint64_t sum = 0;
  std::uint64_t squares = 0;
  for (const std::uint64_t x : plane.values) {
    sum += x;
    squares += x * x;
  }
  const double count = plane.extent.area();
  return squares / count - (sum / count) * (sum / count);
}

// A top-hat transform: each pixel minus the background. The morphological opening that estimates
// the background removes narrow features, and keeps the edges of shadows and of the sheet.
Plane<float> subtract_background(Plane<float> plane) {
  constexpr int kReach = kWorkingSize / 7;
  const Plane<float> background = dilate(erode(plane, kReach), kReach);
  std::ranges::transform(plane.values, background.values, plane.values.begin(), std::minus());
  return plane;
}

// A connected component of foreground pixels.
struct ConnectedComponent {
  std::vector<int> pixels;
  Footprint footprint;
};

// Hysteresis thresholding: each component grows from a pixel above `strong` through those above
// `weak`.
std::vector<ConnectedComponent> grow_components(Plane<float> foreground, float weak, float strong) {
  const auto [rows, columns] = foreground.extent;
  std::vector<ConnectedComponent> components;
  for (int seed = 0; seed < rows * columns; ++seed) {
    if (foreground.values[seed] <= strong) continue;
    ConnectedComponent& component = components.emplace_back();
    const auto claim = [&](int y, int x) {
      if (y < 0 || y >= foreground.extent.rows || x < 0 || x >= foreground.extent.columns ||
          foreground.at(y, x) <= weak)
        return;
      foreground.at(y, x) = weak;
      component.pixels.push_back(y * foreground.extent.columns + x);
      component.footprint.add(y, x);
    };
    claim(seed / columns, seed % columns);
    for (std::size_t done = 0; done < component.pixels.size();) {
      const int pixel = component.pixels[done++];
      for (int i = 0; i < 9; ++i) claim(pixel / columns + i / 3 - 1, pixel % columns + i % 3 - 1);
    }
  }
  return components;
}

// Returns none if nothing exceeds the background noise.
std::vector<ConnectedComponent> find_components(const Plane<float>& foreground) {
  constexpr double kPeakPixels = 12;
  if (std::ranges::max(foreground.values) <= kMinContrast) return {};
  const float background = quantile(foreground.values, 0.4);
  const float grain = background - quantile(foreground.values, 0.1);
  const float peak =
      quantile(foreground.values, std::max(1 - kPeakPixels / foreground.extent.area(), 0.9)) -
      background;
  if (peak <= std::max(kMinContrast, 6 * grain)) return {};
  const float weak = background + 0.38F * peak;
  const float strong = background + 0.6F * peak;
  // On clean background a stroke may fade further. A lower threshold also widens every stroke by
  // its soft edge, so it is used only if it finds foreground far from the rest.
  const float faint = background + std::max({0.24F * peak, 12 * grain, 2 * kMinContrast});
  if (faint >= weak) return grow_components(foreground, weak, strong);
  std::vector<ConnectedComponent> components = grow_components(foreground, faint, strong);
  const Plane<float> nearby_foreground = dilate(foreground, kWorkingSize / 20);
  const bool has_faint_stroke =
      std::ranges::any_of(components, [&](const ConnectedComponent& component) {
        return std::ranges::any_of(
            component.pixels, [&](int pixel) { return nearby_foreground.values[pixel] <= weak; });
      });
  return has_faint_stroke ? components : grow_components(foreground, weak, strong);
}

// Negative if they overlap.
int gap_between(const Footprint& a, const Footprint& b) {
  return std::max({a.top - b.bottom, b.top - a.bottom, a.left - b.right, b.left - a.right});
}

// A ruled line, a frame, or the table around the sheet: it keeps to the sides of its own box, and
// either runs from edge to edge or goes around something.
bool is_ruling(const ConnectedComponent& component, std::span<const ConnectedComponent> components,
               Extent extent) {
  const Footprint& box = component.footprint;
  if (box.max_dimension() < kWorkingSize / 4) return false;
  const auto inset = [&](int y, int x) {
    return std::min({y - box.top, box.bottom - y, x - box.left, box.right - x});
  };
  const auto at_sides = std::ranges::count_if(component.pixels, [&](int pixel) {
    return 7 * inset(pixel / extent.columns, pixel % extent.columns) <= box.max_dimension();
  });
  if (at_sides < 0.95 * box.mass) return false;
  return box.bottom - box.top == extent.rows - 1 || box.right - box.left == extent.columns - 1 ||
         std::ranges::any_of(components, [&](const ConnectedComponent& other) {
           const Footprint& inner = other.footprint;
           return 6 * inner.max_dimension() >= box.max_dimension() &&
                  inset(inner.top, inner.left) > 0 && inset(inner.bottom, inner.right) > 0;
         });
}

// Rulings count only where there is nothing else, as a tightly cropped 1 looks like one.
std::vector<ConnectedComponent> find_writing(Plane<float> foreground) {
  const auto without_rulings = [&](const std::vector<ConnectedComponent>& components) {
    std::vector<ConnectedComponent> kept;
    std::ranges::copy_if(components, std::back_inserter(kept),
                         [&](const ConnectedComponent& component) {
                           return !is_ruling(component, components, foreground.extent);
                         });
    return kept;
  };
  const std::vector<ConnectedComponent> boldest = find_components(foreground);
  std::vector<ConnectedComponent> writing = without_rulings(boldest);
  if (!writing.empty() || boldest.empty()) return writing;

  // The ruled lines may have raised the threshold above it.
  Plane<float> ruled{foreground.extent};
  for (const ConnectedComponent& component : boldest) {
    for (const int pixel : component.pixels) ruled.values[pixel] = 1;
  }
  ruled = dilate(ruled, kWorkingSize / 32);
  for (std::size_t i = 0; i < foreground.values.size(); ++i)
    foreground.values[i] *= 1 - ruled.values[i];
  writing = without_rulings(find_components(foreground));
  return writing.empty() ? boldest : writing;
}

struct Window {
  int top, left, bottom, right;
};

// By a fraction of its longest side, on each side.
Window widen(const Footprint& box, double fraction, Extent extent) {
  const int margin = static_cast<int>(fraction * box.max_dimension()) + 2;
  return {std::max(box.top - margin, 0), std::max(box.left - margin, 0),
          std::min(box.bottom + margin, extent.rows - 1),
          std::min(box.right + margin, extent.columns - 1)};
}

// Nearly the lightest value along its sides.
float measure_rim(const Plane<float>& plane, Window window) {
  std::vector<float> rim;
  for (int y = window.top; y <= window.bottom; ++y) {
    rim.insert(rim.end(), {plane.at(y, window.left), plane.at(y, window.right)});
  }
  for (int x = window.left; x <= window.right; ++x) {
    rim.insert(rim.end(), {plane.at(window.top, x), plane.at(window.bottom, x)});
  }
  return quantile(std::move(rim), 0.8);
}

struct Character {
  Plane<std::uint8_t> strokes;
  Footprint box{};
  double prominence = -HUGE_VAL;
  bool has_neighbour = false;  // Another character beside it.
};

// Whether two components as tall as the character stand side by side, together wider than one is
// tall.
bool has_several_characters(std::span<const ConnectedComponent> components,
                            const Footprint& character) {
  const int height = character.bottom - character.top + 1;
  std::vector<Footprint> tall;
  for (const auto& [pixels, box] : components) {
    const int overlap = std::min(box.bottom, character.bottom) - std::max(box.top, character.top);
    const bool is_similar =
        2 * (box.bottom - box.top) < 3 * height && 8 * box.mass > character.mass;
    if (is_similar && overlap > 0.6 * height) tall.push_back(box);
  }
  if (tall.size() < 2) return false;
  const Footprint& left = *std::ranges::min_element(tall, {}, &Footprint::right);
  const Footprint& right = *std::ranges::max_element(tall, {}, &Footprint::left);
  return left.right < right.left && right.right - left.left > 1.1 * height;
}

// The largest light component and those near it, without specks.
Character find_light_character(const Plane<float>& plane) {
  Character character{{plane.extent}};
  const std::vector<ConnectedComponent> components = find_writing(subtract_background(plane));
  if (components.empty()) return character;
  const Footprint main =
      std::ranges::max_element(components, {}, [](const ConnectedComponent& component) {
        return component.footprint.mass;
      })->footprint;
  double light = 0;
  // A component joins if it is near one that has joined, so that a broken stroke is followed to its
  // end.
  std::vector<Footprint> joined{main};
  std::vector<bool> has_joined(components.size());
  for (std::size_t next = 0; next < joined.size(); ++next) {
    for (std::size_t i = 0; i < components.size(); ++i) {
      const auto& [pixels, footprint] = components[i];
      if (has_joined[i] || footprint.mass < 0.04 * main.mass ||
          2 * gap_between(footprint, joined[next]) > joined[next].max_dimension()) {
        continue;
      }
      has_joined[i] = true;
      joined.push_back(footprint);
      for (const int pixel : pixels) {
        character.strokes.values[pixel] = 1;
        character.box.add(pixel / plane.extent.columns, pixel % plane.extent.columns);
        light += plane.values[pixel];
      }
    }
  }
  character.has_neighbour = has_several_characters(components, character.box);
  // The holes of a dark character, and the card that it is on, are also light components. But they
  // are thicker than strokes, and often no lighter than their surroundings.
  const double area = character.box.mass;
  const float around = measure_rim(plane, widen(character.box, 0.04, plane.extent));
  character.prominence =
      (light / area - around) * area / std::pow(stroke_width(character.strokes, area), 2);
  return character;
}

Character find_character(const Plane<std::uint8_t>& channel) {
  Plane<float> plane = resize(channel, scale_to_max_dimension(channel.extent, kWorkingSize));
  const Character light = find_light_character(plane);
  std::ranges::transform(plane.values, plane.values.begin(), std::negate());
  const Character dark = find_light_character(plane);
  return light.prominence > dark.prominence ? light : dark;
}

// The part of `channel` that `window` is of a copy of it at `working` size.
Plane<std::uint8_t> crop(const Plane<std::uint8_t>& channel, Window window, Extent working) {
  const auto scaled = [](std::int64_t position, int from, int to) {
    return static_cast<int>(position * to / from);
  };
  const auto [rows, columns] = channel.extent;
  const int top = scaled(window.top, working.rows, rows);
  const int left = scaled(window.left, working.columns, columns);
  Plane<std::uint8_t> part{
      {std::max(scaled(window.bottom + 1, working.rows, rows) - top, 1),
       std::max(scaled(window.right + 1, working.columns, columns) - left, 1)}};
  for (int y = 0; y < part.extent.rows; ++y) {
    for (int x = 0; x < part.extent.columns; ++x) part.at(y, x) = channel.at(top + y, left + x);
  }
  return part;
}

}  // namespace

// Twice the area over the outline, as for a long ribbon.
double stroke_width(const Plane<std::uint8_t>& strokes, double area) {
  constexpr double kStaircase = 1.27;  // How much longer an outline is along the pixel grid.
  double edges = 0;
  for (int row = 0; row < strokes.extent.rows; ++row) {
    for (int column = 0; column < strokes.extent.columns; ++column) {
      if (strokes.at(row, column) == 0) continue;
      edges += row == 0 || strokes.at(row - 1, column) == 0 ? 2 : 0;
      edges += column == 0 || strokes.at(row, column - 1) == 0 ? 2 : 0;
    }
  }
  return 2 * area * kStaircase / edges;
}

Plane<std::uint8_t> find_strokes(const Image& decoded_image) {
  // Coloured foreground shows best in one channel.
  const Plane<std::uint8_t>& channel = *std::ranges::max_element(decoded_image, {}, variance);
  if (auto one = find_cropped_one(channel)) return *std::move(one);
  if (const auto sheet = restore_margin(channel)) {
    if (const Character bold = find_character(*sheet); bold.box.mass > 0) return bold.strokes;
  }
  const Character found = find_character(channel);
  const Extent working = found.strokes.extent;
  if (found.box.mass == 0) {
    require_data(working.rows >= 3 * working.columns, "the image is blank");
    // Of an upright 1 with square ends, only the image's shape and some soft edges are left.
    const auto [darkest, lightest] = std::ranges::minmax(channel.values);
    require_data(
        lightest - darkest > kMinContrast,
        "the image is blank, or all foreground; leave some background around the character");
    return {working, std::vector<std::uint8_t>(working.area(), 1)};
  }
  require_data(!found.has_neighbour, "the image holds several characters; crop it to one");
  const bool lost_detail =
      found.box.max_dimension() < kWorkingSize / 5 && channel.extent.area() > working.area();
  if (!lost_detail) return found.strokes;
  const Character closer = find_character(crop(channel, widen(found.box, 1, working), working));
  return closer.box.mass > 0 ? closer.strokes : found.strokes;
}

}  // namespace flashcnn::io
