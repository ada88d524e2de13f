#include "host/io/report/chart.hpp"

#include <algorithm>
#include <cmath>

namespace flashcnn::report {
namespace {

// The plot within the SVG's own coordinates.
constexpr int kWidth = 440, kHeight = 236;
constexpr int kLeft = 48, kRight = kWidth - 12, kTop = 10, kBottom = kHeight - 40;
constexpr std::size_t kMaxDots = 30;

// The least of 1, 2 and 5 times a power of ten that covers `range` in five steps.
double tick_step(double range) {
  const double min_step = range / 5;
  const double power = std::pow(10, std::floor(std::log10(min_step)));
  for (const int factor : {1, 2, 5}) {
    if (factor * power >= min_step) return factor * power;
  }
  return 10 * power;
}

bool can_draw(const Series::Point& point) { return std::isfinite(static_cast<float>(point.value)); }

class Axes {
 public:
  explicit Axes(std::span<const Series> all) {
    double highest = 1e-9;
    for (const Series& series : all) {
      for (const Series::Point& point : series.points) {
        epochs_ = std::max(epochs_, point.epoch);
        if (can_draw(point)) highest = std::max(highest, point.value);
      }
    }
    step_ = tick_step(highest);
    steps_ = static_cast<int>(std::ceil(highest / step_));
  }

  [[nodiscard]] double x(double epoch) const {
    return std::lerp(kLeft, kRight, (epoch - 0.5) / epochs_);
  }
  [[nodiscard]] double y(double value) const {
    return std::lerp(kBottom, kTop, value / (steps_ * step_));
  }

  [[nodiscard]] Html draw(std::string_view unit) const {
    Html svg("<text x='{}' y='{}'>epoch</text>", (kLeft + kRight) / 2, kHeight - 4);
    for (int i = 0; i <= steps_; ++i) {
      svg +=
          Html("<path d='M{0} {1:.1f}H{2}'/><text class='y' x='{3}' y='{1:.1f}'>{4:.3g}{5}</text>",
               kLeft, y(i * step_), kRight, kLeft - 6, i * step_, unit);
    }
    const std::int64_t stride = std::max(std::lround(tick_step(epochs_ / 2.0)), 1L);
    for (std::int64_t epoch = stride; epoch <= epochs_; epoch += stride) {
      svg += Html("<text x='{:.1f}' y='{}'>{}</text>", x(epoch), kBottom + 17, epoch);
    }
    return svg;
  }

 private:
  int epochs_ = 1;
  double step_ = 1;
  int steps_ = 1;
};

Html draw(const Series& series, const Axes& axes) {
  Html corners;
  Html dots;
  for (const Series::Point& point : series.points) {
    if (!can_draw(point)) continue;
    const double x = axes.x(point.epoch);
    const double y = axes.y(point.value);
    corners += Html("{:.1f},{:.1f} ", x, y);
    if (series.points.size() <= kMaxDots)
      dots += Html("<circle cx='{:.1f}' cy='{:.1f}' r='4'/>", x, y);
  }
  return Html("<g class='{}'><polyline points='{}'/>{}</g>", series.name, corners, dots);
}

}  // namespace

Html chart(std::string_view title, std::string_view unit, std::span<const Series> all) {
  const Axes axes(all);
  Html svg = axes.draw(unit);
  Html key;
  for (const Series& series : all) {
    if (series.points.empty()) continue;
    svg += draw(series, axes);
    key += Html("<span class='{0}'>{0} {1:.3g}{2}</span> ", series.name, series.points.back().value,
                unit);
  }
  return Html(
      "<figure class='card chart'><figcaption><h3>{0}</h3>{1}</figcaption>"
      "<svg role='img' aria-label='{0} per epoch' viewBox='0 0 {2} {3}'>{4}</svg></figure>\n",
      title, key, kWidth, kHeight, svg);
}

}  // namespace flashcnn::report
