// The convolution algorithms. `reads` lists the filter copies that an algorithm needs for the
// output or the input gradient. `cycles` estimates its time per image, and is used only for
// selection.
#pragma once

#include "host/cpu/conv.hpp"
#include "host/cpu/nonzero_lists.hpp"

namespace flashcnn::cpu {

// The work that a backward pass must do.
struct BackwardLoad {
  bool input_gradient;
  double density;  // The fraction of the window gradients that are nonzero.
  int images;      // Per shard, between `begin` and `finish`.
};

// The cycles of one vector multiply-add in a GEMM of this depth.
constexpr double cycles_in_product(int depth) { return 0.53 + 1.5 / depth; }

// An implicit GEMM, which reads the windows in place.
class DirectForward final : public ConvForward {
 public:
  static Filters::Copies reads(const Convolution& /*conv*/) { return {}; }
  static double cycles(const Convolution& conv);

  DirectForward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena);

 private:
  void multiply(const float* input, const PixelPartition& partition, const Filters& filters,
                ConvOutput<float> output, int shard) const override;

  Origins origins_;
  const int* taps_;
};

// A backward pass that gains nothing from having several images at once.
class ImageBackward : public ConvBackward {
 public:
  void run(std::span<const ConvImage> images, const Filters& filters, int shard) const final {
    for (const ConvImage& image : images) run_one(image, filters, shard);
  }

 protected:
  ImageBackward(const Convolution& conv, const ReceptiveFields& fields, Rows rows, Arena& arena)
      : ConvBackward(conv, conv.computed(), fields, rows, arena) {}

 private:
  virtual void run_one(const ConvImage& image, const Filters& filters, int shard) const = 0;
};

class DirectBackward final : public ImageBackward {
 public:
  static Filters::Copies reads(const Convolution& /*conv*/) { return {.by_filter = true}; }
  static double cycles(const Convolution& conv, BackwardLoad load);

  DirectBackward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena);

 private:
  void run_one(const ConvImage& image, const Filters& filters, int shard) const override;

  Origins origins_;
  const int *taps_, *counting_;
};

// Visits only the windows with a nonzero gradient: those that passed ReLU and are an argmax.
class SparseBackward final : public ImageBackward {
 public:
  static Filters::Copies reads(const Convolution& /*conv*/) { return {.by_filter = true}; }
  static double cycles(const Convolution& conv, BackwardLoad load);

  SparseBackward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena,
                 double density = 0);
  void begin(int shard) const override;
  void finish(int shard) const override;

 private:
  void run_one(const ConvImage& image, const Filters& filters, int shard) const override;
  [[nodiscard]] Matrix<float> by_filter(int shard) const;

  int band_;  // The number of gradient rows whose nonzeros are listed at once.
  Origins origins_;
  const int* filter_rows_;
  bool lists_windows_;
  NonzeroLists lists_;
  Matrix<float> by_filter_;
};

// The tile operations that the forward and backward passes have in common.
class WinogradTiles {
 public:
  WinogradTiles(const Convolution& conv, int tile_size, int max_images, const PaddedInput& padding,
                Arena& arena);

  // The maximum number of tiles in one batch of GEMMs.
  static int block(const Convolution& conv, int tile_size, int max_images);
  [[nodiscard]] int block() const { return block_; }

  [[nodiscard]] Tiles select_tiles(std::span<const int> numbers) const {
    return {numbers, origins_, windows_};
  }
  [[nodiscard]] std::span<const int> all() const { return all_; }

  // For each plane, c = a * b, where `a` has a row per tile.
  void multiply(int tiles, Planes a, Planes b, Extent b_extent, Planes c) const;

  [[nodiscard]] Planes inputs(int shard) const { return inputs_.of(shard); }
  [[nodiscard]] Planes products(int shard) const { return products_.of(shard); }

 private:
  const Kernels& kernels_;
  Tiling tiling_;
  int block_;
  std::span<const int> all_;
  const int *origins_, *windows_, *counting_;
  PlaneSets inputs_, products_;
};

// Uses 2x2 tiles. Larger ones would spread rounding errors, and turn the exact zeros and ties that
// ReLU and max pooling depend on into noise.
class WinogradForward final : public ConvForward {
 public:
  static Filters::Copies reads(const Convolution& conv) { return {.winograd = conv.tiling(2)}; }
  static double cycles(const Convolution& conv);

  WinogradForward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena);

 private:
  void multiply(const float* input, const PixelPartition& partition, const Filters& filters,
                ConvOutput<float> output, int shard) const override;
  [[nodiscard]] std::span<const int> select_needed_tiles(const PixelPartition& partition,
                                                         int shard) const;

  const WinogradKernels& transforms_;
  WinogradTiles tiles_;
  const int* tile_of_pixel_ = nullptr;  // These two are for an output that is not pooled.
  Matrix<int> needed_tiles_;
};

// Does not skip background pixels.
class WinogradBackward final : public ConvBackward {
 public:
  static Filters::Copies reads(const Convolution& conv, int tile_size = 2) {
    return {.by_filter = true, .winograd_by_filter = conv.tiling(tile_size)};
  }
  static double cycles(const Convolution& conv, BackwardLoad load, int tile_size);

  WinogradBackward(const Convolution& conv, const ReceptiveFields& fields, Arena& arena,
                   int tile_size = 2);
  [[nodiscard]] int best_images() const override;
  void begin(int shard) const override;
  void run(std::span<const ConvImage> images, const Filters& filters, int shard) const override;
  void finish(int shard) const override;

 private:
  // Whole images, or one of any size.
  void run_some(std::span<const ConvImage> images, const Filters& filters, int shard) const;
  void add_filter_gradients(int tiles, int shard) const;

  Tiling tiling_;
  const WinogradKernels& transforms_;
  WinogradTiles tiles_;
  const int* tile_steps_;
  PlaneSets filter_gradients_;
};

}  // namespace flashcnn::cpu
