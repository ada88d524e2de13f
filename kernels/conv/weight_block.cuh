// Reads some filters' weights for some channels into shared memory, so that a kernel can write them
// out in an order of its own. Global memory is then accessed in runs both ways.
#pragma once

#include "kernels/common/divisor.hpp"
#include "kernels/conv/correlation.cuh"

namespace flashcnn::cuda {

class WeightBlock {
 public:
  WeightBlock(const Correlation& problem, int filters, int channels)
      : filters_(filters),
        channels_(channels),
        flipped_(problem.flipped),
        taps_(problem.window.area()),
        run_((flipped_ ? filters : channels) * taps_.value()) {}

  [[nodiscard]] constexpr int count() const { return runs() * run_.value(); }
  [[nodiscard]] constexpr int shared_bytes() const { return runs() * pitch() * sizeof(float); }

  // Filters and channels past the last are zeros.
  __device__ void load(const Correlation& problem, int first_filter, int first_channel) const {
    const int taps = taps_.value();
    const Extent first =
        flipped_ ? Extent{first_channel, first_filter} : Extent{first_filter, first_channel};
    const Extent all = flipped_ ? Extent{problem.channels, problem.filters}
                                : Extent{problem.filters, problem.channels};
#pragma unroll 4
    for (int i = threadIdx.x; i < count(); i += blockDim.x) {
      const auto [run, offset] = run_.divide(i);
      const int row = first.rows + run;
      const int column = first.columns * taps + offset;
      const bool exists = row < all.rows && column < all.columns * taps;
      shared_memory()[run * pitch() + offset] =
          exists ? __ldg(problem.weights + row * all.columns * taps + column) : 0;
    }
    __syncthreads();
  }

  __device__ float at(int filter, int channel, int tap) const {
    const int taps = taps_.value();
    return shared_memory()[flipped_ ? channel * pitch() + filter * taps + taps - 1 - tap
                                    : filter * pitch() + channel * taps + tap];
  }

  [[nodiscard]] constexpr int channels() const { return channels_; }
  [[nodiscard]] constexpr const Divisor& taps() const { return taps_; }

 private:
  [[nodiscard]] constexpr int runs() const { return flipped_ ? channels_ : filters_; }
  [[nodiscard]] constexpr int pitch() const { return run_.value() | 1; }

  int filters_, channels_;
  bool flipped_;
  Divisor taps_, run_;
};

}  // namespace flashcnn::cuda
