// How the tuned weight gradients share a batch among blocks.
#pragma once

#include "kernels/common/sum_partials.cuh"
#include "kernels/conv/band.cuh"
#include "kernels/conv/weight_gradient.cuh"

namespace flashcnn::cuda {

// A block has one tile of the gradient and one band. It takes every `splits`th image, keeps its
// sums in registers throughout, and writes them to a row of partial sums.
struct BatchSplit {
  int tiles, bands, splits;

  // More splits than fill the chip would only add partial sums.
  BatchSplit(int tile_count, const Bands& all_bands, int batch, int wanted_blocks)
      : tiles(tile_count), bands(all_bands.count) {
    const int most = greater(wanted_blocks / tiles / bands, 1);
    splits = ceil_div(batch, ceil_div(batch, most));
  }

  [[nodiscard]] constexpr int rows() const { return bands * splits; }
  [[nodiscard]] constexpr int blocks() const { return tiles * rows(); }

  __device__ int tile() const { return blockIdx.x % tiles; }
  __device__ int row() const { return blockIdx.x / tiles; }
  __device__ int band() const { return row() % bands; }
  __device__ int first_image() const { return row() / bands; }
};

// Past this, the partial sums of an image of many bands would dwarf the tensors themselves.
inline constexpr std::size_t kMaxPartialBytes = std::size_t{1} << 28;

}  // namespace flashcnn::cuda
