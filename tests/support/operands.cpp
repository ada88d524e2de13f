#include "tests/support/operands.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "common/pooling.hpp"

namespace flashcnn::testing {
namespace {

constexpr std::size_t kGuardBytes = 256;
constexpr std::uint8_t kPoison = 0xff;  // Four of them are a NaN.

}  // namespace

Operands::Operands(Device device, const Trial& trial)
    : device_(std::move(device)), trial_(trial), random_(trial.seed) {}

void* Operands::add(Role role, const void* contents, std::size_t bytes, std::size_t element) {
  const std::size_t start = kGuardBytes + (trial_.misaligned ? element : 0);
  std::vector<std::uint8_t> image(start + bytes + kGuardBytes, kPoison);
  if (contents != nullptr) std::memcpy(&image[start], contents, bytes);
  arrays_.push_back({Tensor(device_, image), start, bytes, role});
  return arrays_.back().memory.data() + start;
}

const float* Operands::input(int count) {
  std::vector<float> values(count);
  std::normal_distribution<float> normal;
  for (float& value : values) {
    const bool real = trial_.values == Values::normal || trial_.values == Values::magnitudes;
    value = real ? normal(random_) : static_cast<float>(random_() % 5) - 2;
    if (trial_.values == Values::magnitudes) value = std::abs(value);
  }
  if (trial_.values == Values::with_nan && arrays_.empty()) {
    values[count / 2] = std::numeric_limits<float>::quiet_NaN();
  }
  return add_input(values);
}

const float* Operands::probabilities(int rows, int columns) {
  std::vector<float> values(static_cast<std::size_t>(rows) * columns);
  std::uniform_real_distribution<float> share(0, 1 / static_cast<float>(columns));
  std::ranges::generate(values, [&] { return share(random_); });
  return add_input(values);
}

const std::int32_t* Operands::labels(int count, int classes) {
  std::vector<std::int32_t> values(count);
  std::ranges::generate(values, [&] { return random_() % classes; });
  return add_input(values);
}

const std::uint32_t* Operands::key() {
  return add_input(std::vector{static_cast<std::uint32_t>(random_())});
}

const std::uint8_t* Operands::argmax_input(int count, int positions, int width) {
  std::vector<std::uint8_t> values(static_cast<std::size_t>(count) * width);
  for (int i = 0; i < count; ++i) {
    store_argmax(values.data(), width, i, static_cast<int>(random_() % positions));
  }
  return add_input(values);
}

float* Operands::output(int count) {
  return static_cast<float*>(add(Role::output, nullptr, count * sizeof(float), sizeof(float)));
}

std::uint8_t* Operands::argmax_output(int bytes) {
  return static_cast<std::uint8_t*>(add(Role::argmax, nullptr, bytes, 1));
}

void* Operands::scratch(std::size_t bytes) {
  return bytes == 0 ? nullptr : add(Role::input, nullptr, bytes, 0);
}

std::vector<Operands::Result> Operands::outputs() const {
  std::vector<Result> results;
  for (const Array& array : arrays_) {
    if (array.role == Role::input) continue;
    const std::vector<std::uint8_t> image = array.memory.to_vector();
    const std::span bytes(&image[array.start], array.bytes);
    if (array.role == Role::argmax) {
      results.push_back({{bytes.begin(), bytes.end()}, true});
    } else {
      results.push_back({std::vector<float>(bytes.size() / sizeof(float)), false});
      std::memcpy(results.back().values.data(), bytes.data(), bytes.size());
    }
  }
  return results;
}

bool Operands::guards_intact() const {
  return std::ranges::all_of(arrays_, [](const Array& array) {
    const std::vector<std::uint8_t> image = array.memory.to_vector();
    const auto poisoned = [](std::span<const std::uint8_t> zone) {
      return std::ranges::all_of(zone, [](std::uint8_t byte) { return byte == kPoison; });
    };
    return poisoned(std::span(image).first(array.start)) &&
           poisoned(std::span(image).last(kGuardBytes));
  });
}

}  // namespace flashcnn::testing
