// The arrays of one call of an op: seeded inputs, and outputs between guard zones.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include <flashcnn/tensor.hpp>

namespace flashcnn::testing {

enum class Values : std::uint8_t {
  small_integers,  // Exact in bf16, with exact sums and many ties.
  normal,
  magnitudes,  // The absolute values of `normal`: an op on these bounds its own rounding error.
  with_nan,    // `small_integers`, with one NaN in the first input.
};

struct Trial {
  Values values = Values::normal;
  unsigned seed = 1;
  bool options = true;      // Whether optional arguments are given and flags are set.
  bool misaligned = false;  // Whether arrays start one element past an aligned address.
};

// Equal trials and equal calls give equal inputs, on any device.
class Operands {
 public:
  Operands(Device device, const Trial& trial);

  [[nodiscard]] bool options() const { return trial_.options; }

  const float* input(int count);
  const float* optional_input(int count) { return options() ? input(count) : nullptr; }
  const float* probabilities(int rows, int columns);
  const std::int32_t* labels(int count, int classes);
  const std::uint32_t* key();
  // Each below `positions`, in `width` bytes.
  const std::uint8_t* argmax_input(int count, int positions, int width = 1);

  // Filled with NaN, so that an element that is skipped, or read first, shows.
  float* output(int count);
  float* optional_output(int count) { return options() ? output(count) : nullptr; }
  std::uint8_t* argmax_output(int bytes);
  void* scratch(std::size_t bytes);

  struct Result {
    std::vector<float> values;
    bool argmax;
  };
  // In the order in which they were made.
  [[nodiscard]] std::vector<Result> outputs() const;
  [[nodiscard]] bool guards_intact() const;

 private:
  enum class Role : std::uint8_t { input, output, argmax };
  struct Array {
    Tensor<std::uint8_t> memory;
    std::size_t start, bytes;
    Role role;
  };

  void* add(Role role, const void* contents, std::size_t bytes, std::size_t element);
  template <class T>
  const T* add_input(const std::vector<T>& values) {
    return static_cast<T*>(add(Role::input, values.data(), values.size() * sizeof(T), sizeof(T)));
  }

  Device device_;
  Trial trial_;
  std::mt19937 random_;
  std::vector<Array> arrays_;
};

}  // namespace flashcnn::testing
