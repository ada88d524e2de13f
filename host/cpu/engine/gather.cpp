#include "host/cpu/engine/gather.hpp"

#include <algorithm>
#include <cstdlib>

#include "host/cpu/arena.hpp"

namespace flashcnn::cpu {
namespace {

void read(const Kernels& kernels, const SampleArrays& samples, std::ptrdiff_t start, int count,
          float* to) {
  if (samples.pixels != nullptr) return kernels.scale_pixels(samples, start, to, count);
  std::copy_n(samples.values + start, count, to);
}

// A plane is shifted as one contiguous run, and the columns that wrapped around are then cleared.
void read_shifted(const Kernels& kernels, const SampleArrays& samples, std::ptrdiff_t start,
                  Extent shift, float* to) {
  const auto [channels, rows, columns] = samples.shape;
  std::fill_n(to, samples.shape.size(), 0.0F);
  if (std::abs(shift.rows) >= rows || std::abs(shift.columns) >= columns) return;
  const int area = rows * columns;
  const int move = shift.rows * columns + shift.columns;
  for (int plane = 0; plane < channels * area; plane += area) {
    read(kernels, samples, start + plane + std::max(-move, 0), area - std::abs(move),
         to + plane + std::max(move, 0));
  }
  const Range wrapped =
      shift.columns > 0 ? Range{0, shift.columns} : Range{columns + shift.columns, columns};
  for (int x = wrapped.first; x < wrapped.end; ++x) {
    for (int row = 0; row < channels * rows; ++row) to[row * columns + x] = 0;
  }
}

}  // namespace

void gather(const Kernels& kernels, const SampleArrays& samples, const Batch& batch,
            Range batch_indices, Matrix<float> inputs) {
  const std::ptrdiff_t size = samples.shape.size();
  // The hardware prefetcher cannot predict the order of shuffled samples, but it follows a sample
  // once its start has been fetched.
  const std::ptrdiff_t prefetched =
      samples.pixels != nullptr ? std::min<std::ptrdiff_t>(size, 1024) : 0;
  int sample = batch.sample(batch_indices.first);
  for (int batch_index = batch_indices.first; batch_index < batch_indices.end; ++batch_index) {
    const int next = batch.sample(std::min(batch_index + 1, batch_indices.end - 1));
    for (int i = 0; i < prefetched; i += kLineBytes) {
      __builtin_prefetch(samples.pixels + next * size + i);
    }
    float* input = inputs.row(batch_index - batch_indices.first);
    if (const Extent shift = batch.shift(batch_index); shift != Extent{0, 0}) {
      read_shifted(kernels, samples, sample * size, shift, input);
    } else {
      read(kernels, samples, sample * size, samples.shape.size(), input);
    }
    sample = next;
  }
}

}  // namespace flashcnn::cpu
