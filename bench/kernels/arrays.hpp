// Memory for what is timed.
#pragma once

#include <cstdint>
#include <vector>

#include "bench/kernels/probes.hpp"
#include "bench/kernels/rig.hpp"

namespace flashcnn::bench {

// Exact in bf16, with exact sums in any order, so that right results are equal.
inline constexpr Distribution kSmallIntegers{-2, 1, 5};
// Every bit of the mantissa varies, as it must for timing: a chip runs faster on simpler data.
inline constexpr Distribution kReals{-1, 0x1p-23F, 1 << 24};

// Owns arrays. `testing::bind` can make an op's arguments with it, as it does with
// `testing::Operands`, but the values never visit the host. Equal calls give equal inputs.
class Arrays {
 public:
  // `options` is whether optional arguments are given and flags are set.
  explicit Arrays(const Rig& rig, Distribution values = kReals, bool options = false)
      : rig_(&rig), values_(values), options_(options) {}

  // Zero-filled, with the shape and storage of `like`.
  View add(View like);
  View add_random(const View& like, Distribution values);
  View add_copy(const View& source, Element element, bool channels_last = false);

  [[nodiscard]] bool options() const { return options_; }
  const float* input(int count) { return random<float>(count, Element::fp32, values_); }
  const float* optional_input(int count) { return options_ ? input(count) : nullptr; }
  const float* probabilities(int rows, int columns);
  const std::int32_t* labels(int count, int classes);
  const std::uint32_t* key();
  const std::uint8_t* argmax_input(int count, int positions, int width = 1);

  // Filled with NaN, so that an element that is skipped shows.
  float* output(int count) { return static_cast<float*>(add_output(count, Element::fp32)); }
  float* optional_output(int count) { return options_ ? output(count) : nullptr; }
  std::uint8_t* argmax_output(int bytes) {
    return static_cast<std::uint8_t*>(add_output(bytes, Element::byte));
  }

  [[nodiscard]] const std::vector<View>& outputs() const { return outputs_; }
  // Of all the arrays: the least that an op on them can move.
  [[nodiscard]] double bytes() const;

 private:
  template <class T>
  const T* random(int count, Element element, Distribution values) {
    return static_cast<T*>(add_random({.batch = count, .element = element}, values).data);
  }
  void* add_output(int count, Element element);

  const Rig* rig_;
  Distribution values_;
  bool options_;
  std::vector<Buffer> buffers_;
  std::vector<View> outputs_;
};

// Throws `Error` unless every element is within `tolerance` times the largest expected one.
void require_close(const Rig& rig, const View& actual, const View& expected, double tolerance);

}  // namespace flashcnn::bench
