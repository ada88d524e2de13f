// Which samples a step trains on, and how they are shifted: all a function of the step's number.
#pragma once

#include <cstddef>
#include <cstdint>

#include <flashcnn/recipe.hpp>
#include <flashcnn/shape.hpp>

#include "common/portable.hpp"
#include "common/random.hpp"

namespace flashcnn {

// The arrays of a `Samples`, in the memory of whichever device reads them.
struct SampleArrays {
  ImageShape shape{};
  int count = 0;
  const std::uint8_t* pixels = nullptr;  // One of these two.
  const float* values = nullptr;
  const std::int32_t* labels = nullptr;  // At most one of these two.
  const float* targets = nullptr;
  float pixel_divisor = 255;

  [[nodiscard]] constexpr float transform_pixel(std::uint8_t pixel) const {
    return static_cast<float>(pixel) / pixel_divisor;
  }

  // The inputs of `slice_count` samples from index `first` on, without labels or targets.
  [[nodiscard]] constexpr SampleArrays slice_inputs(int first, int slice_count) const {
    const std::size_t offset = static_cast<std::size_t>(first) * shape.size();
    return {.shape = shape,
            .count = slice_count,
            .pixels = pixels != nullptr ? pixels + offset : nullptr,
            .values = values != nullptr ? values + offset : nullptr,
            .pixel_divisor = pixel_divisor};
  }

  [[nodiscard]] constexpr float input(int sample, int element) const {
    const std::size_t index = static_cast<std::size_t>(sample) * shape.size() + element;
    return pixels != nullptr ? transform_pixel(pixels[index]) : values[index];
  }

  // The sample moved down and right by `shift`, and zero wherever that leaves nothing.
  [[nodiscard]] constexpr float shifted(int sample, Extent shift, int channel, int row,
                                        int column) const {
    const int y = row - shift.rows;
    const int x = column - shift.columns;
    if (!in_range(y, shape.rows) || !in_range(x, shape.columns)) return 0;
    return input(sample, (channel * shape.rows + y) * shape.columns + x);
  }
};

// The samples of one step. A slot is a place in the batch.
struct Batch {
  int first = 0;  // The position of slot 0 in the epoch's order.
  int size = 0;
  int population = 0;
  int max_shift = 0;
  bool shuffle = false;
  std::uint32_t shuffle_key = 0;
  std::uint32_t shift_key = 0;
  std::uint32_t dropout_key = 0;

  [[nodiscard]] constexpr int sample(int slot) const {
    return shuffle ? permuted(shuffle_key, first + slot, population) : first + slot;
  }

  [[nodiscard]] constexpr Extent shift(int slot) const {
    return {random_below(shift_key, 2 * slot, 2 * max_shift + 1) - max_shift,
            random_below(shift_key, 2 * slot + 1, 2 * max_shift + 1) - max_shift};
  }
};

// A recipe laid over a number of samples. Steps are counted from 0 through all epochs.
struct StepSchedule {
  Recipe recipe{};
  int samples = 1;

  [[nodiscard]] constexpr int full_batch() const { return lesser(recipe.batch, samples); }
  [[nodiscard]] constexpr int steps_per_epoch() const { return ceil_div(samples, recipe.batch); }
  [[nodiscard]] constexpr int last_batch() const {
    return samples - (steps_per_epoch() - 1) * recipe.batch;
  }
  [[nodiscard]] constexpr std::int64_t steps() const {
    return std::int64_t{recipe.epochs} * steps_per_epoch();
  }

  [[nodiscard]] constexpr Batch batch(std::int64_t step) const {
    const std::int64_t epoch = step / steps_per_epoch();
    const int first = static_cast<int>(step - epoch * steps_per_epoch()) * recipe.batch;
    return {.first = first,
            .size = lesser(recipe.batch, samples - first),
            .population = samples,
            .max_shift = recipe.shift,
            .shuffle = recipe.shuffle,
            .shuffle_key = subkey(root_key(recipe.seed, Purpose::shuffle), epoch),
            .shift_key = subkey(root_key(recipe.seed, Purpose::shift), step),
            .dropout_key = subkey(root_key(recipe.seed, Purpose::dropout), step)};
  }
};

// What an epoch has added up so far.
struct MetricAccumulator {
  double loss_sum = 0;
  int mistakes = 0;
};

// The samples of an evaluation that are misclassified, and those with a logit that is not finite.
struct ErrorCounts {
  int misclassified = 0;
  int non_finite = 0;
};

}  // namespace flashcnn
