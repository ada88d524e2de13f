// Handles characters that are cropped so tightly that little background remains.
#pragma once

#include <optional>

#include "host/io/image_files/plane.hpp"

namespace flashcnn::io {

// The stroke of a 1, true where there is foreground: one stroke from top to bottom, through the
// middle, with background in two opposite corners.
std::optional<Plane<std::uint8_t>> find_cropped_one(const Plane<std::uint8_t>& channel);

// The image with background around it, if its corners are alike, and foreground covers much of it
// and touches its sides.
std::optional<Plane<std::uint8_t>> restore_margin(const Plane<std::uint8_t>& channel);

}  // namespace flashcnn::io
