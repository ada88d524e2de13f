// The forward and backward pass of a convolution and its epilogue, each with several algorithms. An
// object has workspace for a number of shards, and any thread may run any shard.
#pragma once

#include <span>

#include "host/cpu/background.hpp"
#include "host/cpu/conv_geometry.hpp"

namespace flashcnn::cpu {

// The arrays of one image. A pass reads only those that it needs.
struct ConvImage {
  const float* input = nullptr;  // The backward pass reads it only for the filter gradient.
  float* output = nullptr;
  float* saved = nullptr;  // See `Epilogue::saved_row_count`.
  const float* output_gradient = nullptr;
  float* input_gradient = nullptr;  // Null if it is not needed.
  const std::uint32_t* foreground_mask = nullptr;
};

class ConvForward {
 public:
  virtual ~ConvForward() = default;

  void run(const ConvImage& image, const Filters& filters, int shard) const;

 protected:
  // `extent` covers the outputs whose windows the algorithm reads.
  ConvForward(const Convolution& conv, Extent extent, const ReceptiveFields& fields, Arena& arena);

  // Computes the foreground pixels from the padded input, in the form that `finish_epilogue`
  // expects.
  virtual void multiply(const float* input, const PixelPartition& partition, const Filters& filters,
                        ConvOutput<float> output, int shard) const = 0;

  [[nodiscard]] const Convolution& conv() const { return conv_; }
  [[nodiscard]] const PaddedInput& padding() const { return padding_; }

 private:
  Convolution conv_;
  PaddedInput padding_;
  Background background_;
};

// Each shard accumulates the filter gradient over its images: call `begin`, `run` for every image,
// then `finish`. With pooling, the receptive fields must be those of the forward pass.
class ConvBackward {
 public:
  virtual ~ConvBackward() = default;

  static constexpr int kMaxImages = 8;

  // The preferred number of images per call of `run`.
  [[nodiscard]] virtual int best_images() const { return 1; }

  virtual void begin(int shard) const;
  virtual void run(std::span<const ConvImage> images, const Filters& filters, int shard) const = 0;
  virtual void finish(int /*shard*/) const {}

  // Sums a range of rows of the first `shard_count` shards' gradients, in shard order. The rows are
  // in by-tap order.
  [[nodiscard]] Matrix<const float> total(Range rows, int shard_count) const;

 protected:
  // Whether the algorithm needs the gradient of max pooling expanded to one row per window.
  enum class Rows : std::uint8_t { unpooled, pooled };

  ConvBackward(const Convolution& conv, Extent extent, const ReceptiveFields& fields, Rows rows,
               Arena& arena);

  [[nodiscard]] PixelPartition partition(const ConvImage& image, int shard) const {
    return background_.partition(image.foreground_mask, shard);
  }
  // Returns the gradient of the foreground windows, and adds it to the bias gradient.
  [[nodiscard]] WindowGradients window_gradients(const ConvImage& image,
                                                 const PixelPartition& partition, int shard) const;

  [[nodiscard]] const Convolution& conv() const { return conv_; }
  [[nodiscard]] const PaddedInput& padding() const { return input_padding_; }
  [[nodiscard]] const PaddedInput& gradient_padding() const { return gradient_padding_; }
  [[nodiscard]] Matrix<float> gradient(int shard) const;
  [[nodiscard]] float* bias_gradient(int shard) const;

 private:
  Convolution conv_;
  PaddedInput input_padding_, gradient_padding_;
  Background background_;
  bool unpools_;
  Matrix<float> preactivation_gradient_, unpooled_;  // One row per shard.
  Matrix<float> gradients_;
};

}  // namespace flashcnn::cpu
