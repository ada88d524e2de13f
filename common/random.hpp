// Counter-based random numbers. Each is a hash of where it is used, so no generator carries state:
// every back end draws the same numbers in any order, and a resumed run continues exactly.
//
// Checkpoints resume by these functions. Changing one changes the rest of every saved run.
#pragma once

#include <cstdint>

namespace flashcnn {

// Chris Wellons's "lowbias32": a bijection in two multiplications, which also vectorises.
constexpr std::uint32_t mix(std::uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352dU;
  x = (x ^ (x >> 15)) * 0x846ca68bU;
  return x ^ (x >> 16);
}

constexpr std::uint32_t random_bits(std::uint32_t key, std::uint32_t index) {
  constexpr std::uint32_t kGoldenRatio = 0x9e3779b9U;
  return mix(key + (index + 1) * kGoldenRatio);
}

// The key of an independent stream.
constexpr std::uint32_t subkey(std::uint32_t key, std::uint64_t index) {
  return mix(random_bits(key, static_cast<std::uint32_t>(index)) ^
             static_cast<std::uint32_t>(index >> 32));
}

enum class Purpose : std::uint8_t { weights, shuffle, shift, dropout, split };

constexpr std::uint32_t root_key(std::uint64_t seed, Purpose purpose) {
  return subkey(random_bits(0, static_cast<std::uint32_t>(purpose)), seed);
}

// Uniform in [0, 1).
constexpr float random_unit(std::uint32_t key, std::uint32_t index) {
  return static_cast<float>(random_bits(key, index) >> 8) * 0x1p-24F;
}

// Uniform in [0, bound).
constexpr int random_below(std::uint32_t key, std::uint32_t index, int bound) {
  return static_cast<int>(std::uint64_t{random_bits(key, index)} * bound >> 32);
}

// Element `position` of a random permutation of [0, count), without storing the permutation: a
// Feistel network permutes the enclosing power of two, and is repeated until it lands in range.
constexpr int permuted(std::uint32_t key, int position, int count) {
  constexpr int kRounds = 6;
  int bits = 5;  // Narrower halves mix poorly.
  while ((std::uint32_t{1} << bits) < static_cast<std::uint32_t>(count)) ++bits;
  auto x = static_cast<std::uint32_t>(position);
  do {
    int low_bits = bits / 2;
    for (int round = 0; round < kRounds; ++round) {
      const int high_bits = bits - low_bits;
      const std::uint32_t low = x & ((1U << low_bits) - 1);
      const std::uint32_t noise = random_bits(key, low * kRounds + round) >> (32 - high_bits);
      x = (low << high_bits) | ((x >> low_bits) ^ noise);
      low_bits = high_bits;
    }
  } while (x >= static_cast<std::uint32_t>(count));
  return static_cast<int>(x);
}

// One sample's dropout mask in one layer. `slot` is the sample's place in its batch.
class DropoutMask {
 public:
  constexpr DropoutMask(std::uint32_t step_key, int layer, int slot, float rate)
      : key_(subkey(subkey(step_key, layer), slot)),
        threshold_(static_cast<std::int32_t>(rate * 0x1p24F)),
        scale_(rate < 1 ? 1 / (1 - rate) : 0) {}

  [[nodiscard]] constexpr float scale() const { return scale_; }

  // What multiplies `element`, counted in PyTorch's order: channel, row, column.
  [[nodiscard]] constexpr float factor(int element) const {
    return static_cast<std::int32_t>(random_bits(key_, element) >> 8) >= threshold_ ? scale_ : 0;
  }

 private:
  std::uint32_t key_;
  std::int32_t threshold_;
  float scale_;
};

}  // namespace flashcnn
