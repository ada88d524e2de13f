// Recognises images by their content, whatever their file, format or order.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <flashcnn/dataset.hpp>

namespace flashcnn::io {

inline constexpr int kImageHashBytes = 6;
// Keeps a checkpoint's header within its limit.
inline constexpr std::size_t kMaxImageHashes = 1 << 23;

// Sorted and distinct. Checkpoints store them, so the hash of an image must never change.
std::vector<std::uint64_t> compute_image_hashes(const Samples& samples);

// The indices of the samples whose hash is not among `hashes`. If there are `kMaxImageHashes` or
// more, the list may have been truncated, and every larger hash counts as present.
std::vector<int> find_unseen_images(const Samples& samples, std::span<const std::uint64_t> hashes);

// Adds the `hashes` of a previous run to those of `dataset`. As for its own training images, those
// that are in its test split get no hash. Returns the number of such test samples.
int inherit_image_hashes(Dataset& dataset, std::span<const std::uint64_t> hashes);

}  // namespace flashcnn::io
