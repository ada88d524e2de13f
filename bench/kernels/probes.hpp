// The benchmark's own kernels. They make and compare data where it lies, since the largest cases
// hold gigabytes, and they find the chip's ceilings.
#pragma once

#include <cstddef>
#include <cstdint>

#include <flashcnn/device.hpp>
#include <flashcnn/shape.hpp>

namespace flashcnn::bench {

enum class Element : std::uint8_t { fp32, bf16, int32, byte };

constexpr std::size_t size_of(Element element) {
  return element == Element::byte ? 1 : element == Element::bf16 ? 2 : 4;
}

// Images in device memory. Whatever their storage, elements are numbered as in PyTorch's layout.
struct View {
  void* data = nullptr;
  int batch = 1;
  ImageShape image{};
  Element element = Element::fp32;
  bool channels_last = false;

  [[nodiscard]] constexpr int count() const { return batch * image.size(); }
  [[nodiscard]] constexpr std::size_t bytes() const { return count() * size_of(element); }
};

// An op's own array, seen as images.
inline View view_of(const float* values, int batch, ImageShape image = {}) {
  return {const_cast<float*>(values), batch, image};
}

// Random multiples of `step`: `levels` of them, from `lowest` up.
struct Distribution {
  float lowest;
  float step;
  std::uint32_t levels;
};

// These wait for nothing.
void fill(const View& view, Distribution distribution, std::uint32_t seed, Stream stream);
void convert(const View& from, const View& to, Stream stream);
// Sets to 1 each element of `input` that `argmax` names, and the rest to 0. Windows do not overlap.
void mark_winners(const Pool2dShape& shape, const std::uint8_t* argmax, const View& input,
                  Stream stream);
// Sets to 0 each element whose argmax is `kNoWinner`.
void zero_without_winner(const std::uint8_t* argmax, const View& pooled, Stream stream);

// The largest difference between two elements, over the largest of `expected`. A NaN on either side
// makes it infinite.
double largest_error(const Device& device, const View& actual, const View& expected, Stream stream);

// Both take multiples of 16 bytes. `read_through` leaves L2 full of clean lines of zero-filled
// `memory`, so that the next kernel pays for no write-back.
void read_through(void* memory, std::size_t bytes, Stream stream);
void copy_by_kernel(void* to, const void* from, std::size_t bytes, Stream stream);

void launch_empty_kernel(Stream stream);
// One kernel, with a block on each SM.
void launch_grid_barriers(const Device& device, int barriers, Stream stream);

}  // namespace flashcnn::bench
