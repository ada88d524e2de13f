#include "host/io/image_files/plane.hpp"

#include <algorithm>
#include <cmath>

namespace flashcnn::io {
namespace {

// The source pixels of one new pixel, along one axis.
struct Taps {
  int first = 0;
  std::vector<float> weights;
};

std::vector<Taps> triangle_taps(int from, int to) {
  const double step = static_cast<double>(from) / to;
  const double reach = std::max(step, 1.0);
  std::vector<Taps> all(to);
  for (int i = 0; i < to; ++i) {
    const double centre = (i + 0.5) * step - 0.5;
    const int last = std::min(static_cast<int>(std::ceil(centre + reach)) - 1, from - 1);
    Taps& taps = all[i];
    taps.first = std::max(static_cast<int>(std::floor(centre - reach)) + 1, 0);
    float total = 0;
    for (int source = taps.first; source <= last; ++source) {
      total += taps.weights.emplace_back(static_cast<float>(1 - std::abs(source - centre) / reach));
    }
    for (float& weight : taps.weights) weight /= total;
  }
  return all;
}

// Reduces each pixel's neighbours within `reach` rows by `pick`. The result is transposed, so that
// two calls cover a square, and each works on whole rows, which vectorises.
template <class Pick>
Plane<float> sweep_down(Plane<float> plane, int reach, Pick pick) {
  const auto [rows, columns] = plane.extent;
  Plane<float> next{plane.extent};
  // A span of r on either side, picked again at 2r + 1 or nearer, leaves no gap.
  for (int covered = 0, step = 1; covered < reach; covered += step) {
    step = std::min(2 * covered + 1, reach - covered);
    for (int y = 0; y < rows; ++y) {
      const float* above = &plane.at(std::max(y - step, 0), 0);
      const float* level = &plane.at(y, 0);
      const float* below = &plane.at(std::min(y + step, rows - 1), 0);
      float* picked = &next.at(y, 0);
      for (int x = 0; x < columns; ++x) picked[x] = pick(level[x], pick(above[x], below[x]));
    }
    std::swap(plane, next);
  }
  next.extent = {columns, rows};
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) next.at(x, y) = plane.at(y, x);
  }
  return next;
}

}  // namespace

Plane<float> erode(const Plane<float>& plane, int reach) {
  const auto darker = [](float a, float b) { return std::min(a, b); };
  return sweep_down(sweep_down(plane, reach, darker), reach, darker);
}

Plane<float> dilate(const Plane<float>& plane, int reach) {
  const auto lighter = [](float a, float b) { return std::max(a, b); };
  return sweep_down(sweep_down(plane, reach, lighter), reach, lighter);
}

template <class T>
Plane<float> resize(const Plane<T>& plane, Extent extent) {
  const std::vector<Taps> down = triangle_taps(plane.extent.rows, extent.rows);
  const std::vector<Taps> across = triangle_taps(plane.extent.columns, extent.columns);
  Plane<float> result{extent};
  std::vector<float> line;
  for (int row = 0; row < extent.rows; ++row) {
    line.assign(plane.extent.columns, 0);
    const T* source = &plane.values[down[row].first * line.size()];
    for (const float weight : down[row].weights) {
      for (float& sum : line) sum += weight * *source++;
    }
    for (int column = 0; column < extent.columns; ++column) {
      const float* blended = &line[across[column].first];
      for (const float weight : across[column].weights)
        result.at(row, column) += weight * *blended++;
    }
  }
  return result;
}

template Plane<float> resize(const Plane<std::uint8_t>&, Extent);
template Plane<float> resize(const Plane<float>&, Extent);

Plane<std::uint8_t> round_to_bytes(const Plane<float>& plane) {
  Plane<std::uint8_t> bytes{plane.extent};
  std::ranges::transform(plane.values, bytes.values.begin(), [](float x) {
    return static_cast<std::uint8_t>(std::clamp(std::lround(x), 0L, 255L));
  });
  return bytes;
}

Extent scale_to_max_dimension(Extent extent, int edge_length) {
  const double scale = static_cast<double>(edge_length) / std::max(extent.rows, extent.columns);
  const auto scaled = [&](int old) {
    return std::max(static_cast<int>(std::lround(old * scale)), 1);
  };
  return {scaled(extent.rows), scaled(extent.columns)};
}

int Footprint::max_dimension() const {
  return mass == 0 ? 0 : std::max(bottom - top, right - left) + 1;
}

}  // namespace flashcnn::io
