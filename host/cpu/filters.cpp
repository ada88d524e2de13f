#include "host/cpu/filters.hpp"

#include <algorithm>

namespace flashcnn::cpu {
namespace {

// Where a position of the window starts in a row of the by-filter order.
int patch_offset(const FilterLayout& layout, int position) {
  return position / layout.window.columns * layout.run() +
         position % layout.window.columns * layout.channel_pitch;
}

}  // namespace

void FilterLayout::from_torch(const float* weights, const float* bias, Matrix<float> by_tap) const {
  kernels.transpose({weights, taps()}, {filters, taps()}, by_tap);
  if (bias != nullptr) std::copy_n(bias, filters, by_tap.row(taps()));
}

void FilterLayout::to_torch(Matrix<const float> by_tap, float* weights, float* bias) const {
  kernels.transpose(by_tap, {taps(), filters}, {weights, taps()});
  if (bias != nullptr) std::copy_n(by_tap.row(taps()), filters, bias);
}

void FilterLayout::to_by_filter(Matrix<const float> by_tap, Range channel_range,
                                Matrix<float> by_filter) const {
  for (int position = 0; position < window.area(); ++position) {
    const Matrix<const float> by_channel{by_tap.row(position), window.area() * by_tap.pitch};
    kernels.transpose(by_channel.from(channel_range.first), {channel_range.size(), filters},
                      by_filter.from(0, patch_offset(*this, position) + channel_range.first));
  }
}

void FilterLayout::to_by_tap(Matrix<const float> by_filter, Matrix<float> by_tap) const {
  for (int position = 0; position < window.area(); ++position) {
    kernels.transpose(by_filter.from(0, patch_offset(*this, position)), {filters, channels},
                      {by_tap.row(position), window.area() * by_tap.pitch});
  }
}

Filters::Filters(const FilterLayout& filter_layout, Copies requested_copies, Arena& arena)
    : layout(filter_layout), copies(requested_copies), by_tap(layout.take_by_tap(arena)) {
  if (copies.by_filter) by_filter = arena.matrix(layout.filters, layout.filter_pitch());
  if (copies.winograd) {
    winograd = PlaneSets(PlaneSets::Use::saved, 1, *copies.winograd, layout.channels,
                         layout.tap_pitch(), arena)
                   .of(0);
  }
  if (copies.winograd_by_filter) {
    winograd_by_filter = PlaneSets(PlaneSets::Use::saved, 1, *copies.winograd_by_filter,
                                   layout.filters, pad_pitch(layout.channel_pitch), arena)
                             .of(0);
  }
}

void Filters::load(const float* weights, const float* bias) const {
  layout.from_torch(weights, bias, by_tap);
  refresh({0, layout.channels});
}

void Filters::refresh(Range channel_range) const {
  const Kernels& kernels = layout.kernels;
  if (copies.by_filter) layout.to_by_filter(by_tap, channel_range, by_filter);
  if (copies.winograd) {
    const auto transform = kernels.winograd(*copies.winograd).filters;
    for (std::ptrdiff_t channel = channel_range.first; channel < channel_range.end; ++channel) {
      transform(by_tap.from(channel * layout.window.area()), layout.filters,
                winograd.from(channel));
    }
  }
  if (copies.winograd_by_filter) {
    const auto transform = kernels.winograd(*copies.winograd_by_filter).filters;
    for (int filter = 0; filter < layout.filters; ++filter) {
      transform({by_filter.row(filter) + channel_range.first, layout.channel_pitch},
                channel_range.size(), winograd_by_filter.from(filter, channel_range.first));
    }
  }
}

}  // namespace flashcnn::cpu
