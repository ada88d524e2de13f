#include "host/io/data/image_hashes.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace flashcnn::io {
namespace {

template <class T>
std::uint64_t hash_values(std::span<const T> values) {
  return XXH3_64bits(values.data(), values.size_bytes()) >> (64 - 8 * kImageHashBytes);
}

// An image that equals an 8-bit image is hashed as that, since one fractional pixel in another
// image changes how a whole split is stored.
std::uint64_t hash_image(const Samples& samples, int index) {
  const std::size_t size = samples.shape().size();
  if (!samples.pixels().empty() && samples.pixel_divisor() == 255) {
    return hash_values(samples.pixels().subspan(index * size, size));
  }
  const std::vector<float> input = samples.input(index);
  std::vector<std::uint8_t> pixels;
  for (const float x : input) {
    const float pixel = std::round(x * 255);
    if (pixel < 0 || pixel > 255 || std::abs(x * 255 - pixel) > 2e-3F)
      return hash_values<float>(input);
    pixels.push_back(static_cast<std::uint8_t>(pixel));
  }
  return hash_values<std::uint8_t>(pixels);
}

}  // namespace

std::vector<std::uint64_t> compute_image_hashes(const Samples& samples) {
  std::vector<std::uint64_t> hashes(samples.count());
  for (int index = 0; index < samples.count(); ++index) hashes[index] = hash_image(samples, index);
  std::ranges::sort(hashes);
  hashes.erase(std::unique(hashes.begin(), hashes.end()), hashes.end());
  return hashes;
}

std::vector<int> find_unseen_images(const Samples& samples, std::span<const std::uint64_t> hashes) {
  std::vector<int> indices;
  for (int index = 0; index < samples.count(); ++index) {
    const std::uint64_t hash = hash_image(samples, index);
    const bool is_truncated = hashes.size() >= kMaxImageHashes && hash > hashes.back();
    if (!is_truncated && !std::ranges::binary_search(hashes, hash)) indices.push_back(index);
  }
  return indices;
}

int inherit_image_hashes(Dataset& dataset, std::span<const std::uint64_t> hashes) {
  std::vector<std::uint64_t> inherited;
  std::ranges::set_difference(hashes, compute_image_hashes(dataset.test),
                              std::back_inserter(inherited));
  const std::vector<std::uint64_t> recorded = std::exchange(dataset.source.image_hashes, {});
  std::ranges::set_union(recorded, inherited, std::back_inserter(dataset.source.image_hashes));
  return dataset.test.count() - static_cast<int>(find_unseen_images(dataset.test, hashes).size());
}

}  // namespace flashcnn::io
