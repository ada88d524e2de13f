#include <algorithm>
#include <numeric>

#include <flashcnn/averages.hpp>

#include "host/core/engine.hpp"
#include "host/core/require.hpp"
#include "host/core/validate.hpp"

namespace flashcnn {
namespace {

struct Window {
  int first, end;
};

// Neighbours overlap unless `to` divides `from`.
std::vector<Window> adaptive_windows(int from, int to) {
  std::vector<Window> windows;
  windows.reserve(to);
  for (std::int64_t i = 0; i < to; ++i) {
    windows.push_back(
        {static_cast<int>(i * from / to), static_cast<int>(((i + 1) * from + to - 1) / to)});
  }
  return windows;
}

float window_mean(const float* plane, int width, Window rows, Window columns) {
  double sum = 0;
  for (int row = rows.first; row < rows.end; ++row) {
    sum = std::accumulate(plane + row * width + columns.first, plane + row * width + columns.end,
                          sum);
  }
  return static_cast<float>(sum / ((rows.end - rows.first) * (columns.end - columns.first)));
}

}  // namespace

double input_mean(const Samples& samples) {
  const auto pixels = samples.pixels();
  const auto values = samples.values();
  std::uint64_t pixel_sum = 0;
  // Narrow sums vectorise better, and these cannot overflow.
  constexpr std::size_t kChunkSize = 1 << 16;
  for (std::size_t first = 0; first < pixels.size(); first += kChunkSize) {
    const auto chunk = pixels.subspan(first, std::min(kChunkSize, pixels.size() - first));
    pixel_sum += std::accumulate(chunk.begin(), chunk.end(), std::uint32_t{0});
  }
  const double sum = std::accumulate(values.begin(), values.end(),
                                     static_cast<double>(pixel_sum) / samples.pixel_divisor());
  return sum / static_cast<double>(pixels.size() + values.size());
}

Samples class_means(const Samples& samples) {
  require(!samples.labels().empty(), "class means need labelled samples");
  const SampleArrays arrays = host_arrays(samples);
  const int size = samples.shape().size();
  std::vector<int> counts(samples.classes());
  std::vector<double> sums(counts.size() * size);
  for (int sample = 0; sample < arrays.count; ++sample) {
    const std::size_t label = arrays.labels[sample];
    ++counts[label];
    for (int i = 0; i < size; ++i) sums[label * size + i] += arrays.input(sample, i);
  }
  std::vector<float> means(sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    means[i] = static_cast<float>(sums[i] / std::max(counts[i / size], 1));
  }
  std::vector<std::int32_t> labels(counts.size());
  std::iota(labels.begin(), labels.end(), 0);
  return {samples.shape(), std::move(means), std::move(labels)};
}

Samples adaptive_average(const Samples& samples, Extent extent) {
  const ImageShape from = samples.shape();
  const ImageShape to{from.channels, extent.rows, extent.columns};
  validate(to);
  const std::vector<Window> row_windows = adaptive_windows(from.rows, to.rows);
  const std::vector<Window> column_windows = adaptive_windows(from.columns, to.columns);
  std::vector<float> values;
  values.reserve(static_cast<std::size_t>(samples.count()) * to.size());
  for (int sample = 0; sample < samples.count(); ++sample) {
    const std::vector<float> image = samples.input(sample);
    for (int start = 0; start < from.size(); start += from.extent().area()) {
      for (const Window rows : row_windows) {
        for (const Window columns : column_windows) {
          values.push_back(window_mean(&image[start], from.columns, rows, columns));
        }
      }
    }
  }
  const auto targets = samples.targets();
  if (targets.empty())
    return {to, std::move(values), {samples.labels().begin(), samples.labels().end()}};
  return Samples::with_targets(to, std::move(values), {targets.begin(), targets.end()});
}

}  // namespace flashcnn
