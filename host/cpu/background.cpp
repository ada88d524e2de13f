#include "host/cpu/background.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace flashcnn::cpu {
namespace {

constexpr int kStrips = 29;
constexpr std::uint32_t kMargins = 1U | 1U << (kStrips + 1);
constexpr std::uint32_t kEveryRow = 1U << (kStrips + 2);  // For columns that are never background.

std::uint32_t strip_bit(int column, int columns) {
  if (column >= columns) return 1U << (kStrips + 1);
  return column < 0 ? 1U : 2U << (std::int64_t{column} * std::min(columns, kStrips) / columns);
}

}  // namespace

ForegroundMaskBuilder::ForegroundMaskBuilder(const Kernels& kernels, ImageShape sample,
                                             Arena& arena)
    : kernels_(kernels),
      sample_(sample),
      column_bits_(arena.table(kernels.padded(sample.columns), [&](int column) {
        return column < sample.columns ? strip_bit(column, sample.columns) : 0;
      })) {}

void ForegroundMaskBuilder::map(const float* planes, std::uint32_t* foreground_mask) const {
  std::fill_n(foreground_mask, words(), 0);
  const Extent extent = sample_.extent();
  bool is_margin_foreground = false;
  for (int channel = 0; channel < sample_.channels; ++channel, planes += extent.area()) {
    is_margin_foreground |= planes[0] != 0;
    kernels_.mark_foreground({planes, extent.columns}, extent, planes[0], column_bits_,
                             foreground_mask + 1);
  }
  if (!is_margin_foreground) return;
  for (std::uint32_t& row : std::span(foreground_mask, words())) row |= kMargins;
  foreground_mask[0] = foreground_mask[words() - 1] = ~0U;
}

ReceptiveFields::ReceptiveFields(ImageShape sample) : sample_(sample), is_input_(true) {
  for (int row = 0; row < sample.rows; ++row) rows_.push_back({row, row + 1});
  for (int column = 0; column < sample.columns; ++column) columns_.push_back({column, column + 1});
}

ReceptiveFields ReceptiveFields::after(const Layer& layer) const {
  if (!known() || layer.kind == LayerKind::dense || layer.kind == LayerKind::flatten ||
      layer.rate != 0) {
    return {};
  }
  const bool pads_sample = is_input_ && layer.kind == LayerKind::conv;
  const auto along = [&](const Axis& inputs, int Extent::* axis) {
    Axis outputs(layer.output.extent().*axis);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const int first = static_cast<int>(i) * layer.stride.*axis - layer.pad.*axis;
      const int last = first + layer.window.*axis - 1;
      if (pads_sample) {
        outputs[i] = {first, last + 1};
      } else if (first >= 0 && last < std::ssize(inputs) && !inputs[first].empty() &&
                 !inputs[last].empty()) {  // The empty ones are at the two ends.
        outputs[i] = {inputs[first].first, inputs[last].end};
      }
    }
    return outputs;
  };
  ReceptiveFields fields;
  fields.sample_ = sample_;
  fields.rows_ = along(rows_, &Extent::rows);
  fields.columns_ = along(columns_, &Extent::columns);
  return fields;
}

Background::Background(const Kernels& kernels, Extent pixels, const ReceptiveFields& fields,
                       int shard_count, Arena& arena)
    : kernels_(kernels), pixels_(pixels), all_(arena.numbers(pixels.area())) {
  if (!fields.known()) return;
  const ImageShape sample = fields.sample_;
  row_words_ = arena.table(pixels.rows, [&](int row) {
    const Range seen = fields.rows_[row];
    const auto word = [&](int y) { return std::clamp(y, -1, sample.rows) + 1; };
    return seen.empty() ? seen : Range{word(seen.first), word(seen.end - 1) + 1};
  });
  column_bits_ = arena.table(kernels.padded(pixels.columns), [&](int column) {
    if (column >= pixels.columns || fields.columns_[column].empty()) return kEveryRow;
    const Range seen = fields.columns_[column];
    return 2 * strip_bit(seen.end - 1, sample.columns) - strip_bit(seen.first, sample.columns);
  });
  row_bits_ = arena.scratch_rows<std::uint32_t>(shard_count, pixels.rows);
  foreground_pixels_ = arena.scratch_rows<int>(shard_count, pixels.area());
  background_pixels_ = arena.scratch_rows<int>(shard_count, pixels.area());
}

PixelPartition Background::partition(const std::uint32_t* foreground_mask, int shard) const {
  if (row_words_ == nullptr) return {all_, {}};
  std::uint32_t* row_bits = row_bits_.row(shard);
  std::transform(row_words_, row_words_ + pixels_.rows, row_bits, [&](Range words) {
    return std::accumulate(foreground_mask + words.first, foreground_mask + words.end,
                           words.empty() ? ~0U : kEveryRow, std::bit_or<>());
  });
  const std::span foreground_pixels(foreground_pixels_.row(shard), all_.size());
  const std::span background_pixels(background_pixels_.row(shard), all_.size());
  const std::size_t foreground_count = kernels_.partition_pixels(
      row_bits, column_bits_, pixels_, foreground_pixels.data(), background_pixels.data());
  if (foreground_count + 1 >= all_.size()) return {all_, {}};
  foreground_pixels[foreground_count] = background_pixels.front();
  return {foreground_pixels.first(foreground_count + 1),
          background_pixels.subspan(1, all_.size() - foreground_count - 1)};
}

}  // namespace flashcnn::cpu
