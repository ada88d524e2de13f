// Finds the output pixels of a convolution whose receptive field contains only the sample's
// background, such as the area around a digit. They are all the same function of the weights, so
// one is computed and copied to the others, and it receives the sum of their gradients.
//
// The background is the value of the sample's top left pixel; every other value is foreground.
// Comparing a later layer's values would be wrong: values that are equal by chance have different
// derivatives.
#pragma once

#include <cstdint>
#include <vector>

#include <flashcnn/layer.hpp>

#include "host/cpu/arena.hpp"
#include "host/cpu/range.hpp"

namespace flashcnn::cpu {

// Builds a sample's foreground mask: one word per row, with one bit for each of up to 29 column
// strips. A margin of one row and one strip represents the first layer's padding.
class ForegroundMaskBuilder {
 public:
  ForegroundMaskBuilder(const Kernels& kernels, ImageShape sample, Arena& arena);

  [[nodiscard]] int words() const { return sample_.rows + 2; }
  // May read up to one vector past the end of `planes`.
  void map(const float* planes, std::uint32_t* foreground_mask) const;

 private:
  const Kernels& kernels_;
  ImageShape sample_;
  const std::uint32_t* column_bits_;
};

// The receptive field of each row and column of a layer's output. It is unknown after a layer that
// treats equal pixels differently, such as dropout, or that flattens them.
class ReceptiveFields {
 public:
  ReceptiveFields() = default;  // Unknown.
  explicit ReceptiveFields(ImageShape sample);

  [[nodiscard]] ReceptiveFields after(const Layer& layer) const;
  [[nodiscard]] bool known() const { return !rows_.empty(); }

 private:
  friend class Background;

  // Ranges of sample coordinates, which may extend into the first layer's padding. A range is empty
  // if it includes a later layer's padding, which never equals the background.
  using Axis = std::vector<Range>;

  ImageShape sample_{};
  Axis rows_, columns_;
  bool is_input_ = false;  // Whether no layer has been applied.
};

class Background {
 public:
  // `pixels` is the extent of the output.
  Background(const Kernels& kernels, Extent pixels, const ReceptiveFields& fields, int shard_count,
             Arena& arena);

  // `foreground_mask` is read only if the fields are known.
  [[nodiscard]] PixelPartition partition(const std::uint32_t* foreground_mask, int shard) const;

 private:
  const Kernels& kernels_;
  Extent pixels_;
  std::span<const int> all_;
  const Range* row_words_ = nullptr;  // Indices into the foreground mask.
  const std::uint32_t* column_bits_ = nullptr;
  Matrix<std::uint32_t> row_bits_;
  Matrix<int> foreground_pixels_, background_pixels_;
};

}  // namespace flashcnn::cpu
