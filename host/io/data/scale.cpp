#include "host/io/data/scale.hpp"

#include <algorithm>
#include <cmath>

#include "host/core/finite.hpp"
#include "host/core/huge_pages.hpp"

namespace flashcnn::io {
namespace {

using Origin = RawImages::Origin;

constexpr double kMaxUnitValue = 2;           // Data from 0 to 1, with overshoot from resampling.
constexpr double kMaxStandardizedValue = 32;  // Far beyond what standardised pixels reach.
constexpr double kMinFullScaleFraction = 0.25;
constexpr double kOvershootFraction = 0.1;

struct ValueRange {
  double min, max;
  bool is_integral;
};

template <class T>
ValueRange measure_range(const std::vector<T>& values, int step) {
  constexpr std::size_t kChunkSize = 1 << 16;
  T min = values.front();
  T max = min;
  for (std::size_t start = 0; start < values.size(); start += kChunkSize) {
    if (std::is_same_v<T, std::uint8_t> && min == 0 && max == UINT8_MAX) break;
    const std::size_t end = std::min(start + kChunkSize, values.size());
#pragma omp simd reduction(min : min) reduction(max : max)
    for (std::size_t i = start; i < end; ++i) {
      min = values[i] < min ? values[i] : min;
      max = values[i] > max ? values[i] : max;
    }
  }
  return {static_cast<double>(min) * step, static_cast<double>(max) * step, true};
}

void reject_first_value(const RawImages& images, auto is_invalid, std::string_view reason) {
  const auto invalid = std::ranges::find_if(images.floats, is_invalid);
  if (invalid == images.floats.end()) return;
  throw_data_error("image {} has the value {}, {}",
                   (invalid - images.floats.begin()) / images.shape.size() + 1, *invalid, reason);
}

ValueRange measure_range(const RawImages& images) {
  if (images.floats.empty()) return measure_range(images.bytes, images.byte_step);
  if (!all_finite(images.floats)) {
    reject_first_value(images, [](float x) { return !std::isfinite(x); }, "which is not finite");
  }
  ValueRange range = measure_range(images.floats, 1);
  range.is_integral =
      std::max(-range.min, range.max) <= UINT16_MAX &&
      all_pass(images.floats, [](float x) { return x == static_cast<float>(static_cast<int>(x)); });
  return range;
}

// The value of white in the integer format that has this range.
double get_full_scale(const RawImages& images, ValueRange range) {
  const bool is_16_bit = images.origin == Origin::uint16_array || images.byte_step > 1;
  return is_16_bit && range.max > 255 ? UINT16_MAX : 255;
}

double choose_divisor(const RawImages& images, ValueRange range, bool uses_format_1) {
  const double full_scale = get_full_scale(images, range);
  const bool is_small = std::max(-range.min, range.max) <= kMaxStandardizedValue;
  if (!is_small && full_scale == 255 && (range.min < 0 || range.max > 255)) {
    reject_first_value(
        images, [](float x) { return x < 0 || x > 255; },
        "and pixels are from 0 to 255; correct it, or scale the data to about 1");
  }
  if (uses_format_1) {
    const bool is_8_bit =
        images.origin == Origin::uint8_array || images.origin == Origin::image_files;
    const bool is_pixel_range = range.is_integral && range.min >= 0 && range.max > 1;
    return is_8_bit || is_pixel_range || !is_small ? full_scale : 1;
  }
  if (range.min < 0 || range.max <= kMaxUnitValue) return 1;
  return range.max < kMinFullScaleFraction * full_scale ? range.max : full_scale;
}

// Black to white is stored as 0 to 1, 0 to 255 or 0 to 65535, and these convert exactly. Returns
// the value of white in `images`, for a model whose training split had `scale` and one of those
// ranges.
std::optional<double> find_white_value(const RawImages& images, ValueRange range,
                                       const InputScale& scale) {
  const double full_scale = get_full_scale(images, range);
  if (images.origin == Origin::image_files) {
    return scale.divisor == 1 && range.max <= std::max(scale.max, 1.0) ? 1 : full_scale;
  }
  if (range.max <= 0 || (scale.divisor == 1 && range.max <= kMaxUnitValue)) return scale.divisor;
  // Integers of 0 and 1 could be a mask, or a black image.
  if (range.max <= 1) return range.is_integral ? std::nullopt : std::optional(1.0);
  const bool has_training_format = scale.divisor == UINT16_MAX
                                       ? images.origin == Origin::uint16_array || range.max > 255
                                       : scale.divisor == full_scale;
  if (has_training_format) return scale.divisor;
  if (range.max < kMinFullScaleFraction * 255) return std::nullopt;
  return full_scale;
}

// Returns the divisor that puts `images` on the training scale, if there is one.
std::optional<double> find_divisor(const RawImages& images, ValueRange range,
                                   const InputScale& scale) {
  const bool is_signed = scale.min < -kOvershootFraction * std::abs(scale.max);
  const bool is_black_to_white =
      !is_signed && (scale.divisor == 255 || scale.divisor == UINT16_MAX ||
                     (scale.divisor == 1 && scale.max <= kMaxUnitValue));
  if (is_black_to_white) {
    const std::optional<double> white = find_white_value(images, range, scale);
    if (!white) return std::nullopt;
    const double max_value = *white == 1 ? kMaxUnitValue : (1 + kOvershootFraction) * *white;
    const double min_value = std::min(scale.min / scale.divisor, 0.0) - kOvershootFraction;
    return range.min >= min_value * *white && range.max <= max_value ? white : std::nullopt;
  }
  const double width = std::max(scale.max, 0.0) - std::min(scale.min, 0.0);
  const double min_value = scale.min - (is_signed ? width : kOvershootFraction * width);
  const bool is_unit_range = range.min >= 0 && range.max > 0 && range.max <= 1;
  const bool is_other_format = is_signed ? is_unit_range || images.origin == Origin::image_files
                                         : is_unit_range && !range.is_integral;
  if (is_other_format || range.min < min_value || range.max > scale.max + width) return {};
  return scale.divisor;
}

// The bytes that the numbers times `factor` are, if they are bytes. They take a quarter of the
// memory. The numbers must be from 0 to 255 / `factor`.
std::optional<std::vector<std::uint8_t>> convert_to_bytes(std::span<const float> numbers,
                                                          float factor, float tolerance) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): none is negative, and lround does not vectorise.
  const auto nearest = [=](float x) { return static_cast<int>(x * factor + 0.5F); };
  const auto is_byte = [=](float x) {
    return std::abs(x * factor - static_cast<float>(nearest(x))) <= tolerance;
  };
  if (tolerance > 0 && !all_pass(numbers, is_byte)) return std::nullopt;
  std::vector<std::uint8_t> bytes = reserve_huge_pages<std::uint8_t>(numbers.size());
  bytes.resize(numbers.size());
  std::ranges::transform(numbers, bytes.begin(), nearest);
  return bytes;
}

Samples divide_images(RawImages images, ValueRange range, double divisor) {
  // Data from 0 to 1 is stored as the 8-bit image that it equals, where there is one.
  const bool is_unit_range = divisor == 1 && range.min >= 0 && range.max <= 1;
  if (is_unit_range) {
    for (std::uint8_t& pixel : images.bytes) pixel *= 255;
  }
  if (!images.floats.empty()) {
    std::optional<std::vector<std::uint8_t>> bytes;
    if (is_unit_range) {
      bytes = convert_to_bytes(images.floats, 255, 2e-3F);
    } else if (range.is_integral && range.min >= 0 && range.max <= 255) {
      bytes = convert_to_bytes(images.floats, 1, 0);
    }
    if (!bytes) {
      for (float& x : images.floats) x /= static_cast<float>(divisor);
      return {images.shape, std::move(images.floats)};
    }
    images.bytes = *std::move(bytes);
  }
  return Samples(images.shape, std::move(images.bytes))
      .with_pixel_divisor(is_unit_range ? 255 : static_cast<float>(divisor / images.byte_step))
      .with_names(std::move(images.names));
}

}  // namespace

Samples scale_images(RawImages images, std::optional<InputScale>& scale,
                     const LoadContext& context) {
  if (images.empty()) return {};
  const ValueRange range = measure_range(images);
  const std::optional<double> divisor = scale
                                            ? find_divisor(images, range, *scale)
                                            : choose_divisor(images, range, context.uses_format_1);
  if (!divisor) {
    throw_data_error(
        "its values are from {:g} to {:g}, which cannot be on the scale of the training images, "
        "from {:g} to {:g}; scale it as they were",
        range.min, range.max, scale.value().min, scale.value().max);
  }
  if (*divisor != (scale ? scale->divisor : 255)) {
    context.log_info("the values, from {:g} to {:g}, are {}", range.min, range.max,
                     *divisor == 1 ? "used as they are" : fmt::format("divided by {:g}", *divisor));
  }
  if (!scale && !context.uses_format_1) scale = {*divisor, range.min, range.max};
  return divide_images(std::move(images), range, *divisor);
}

}  // namespace flashcnn::io
