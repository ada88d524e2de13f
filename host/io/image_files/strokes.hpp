// Segments strokes from a background that may have any colour, uneven lighting, ruled lines or
// specks.
#pragma once

#include "host/io/image_files/image.hpp"

namespace flashcnn::io {

inline constexpr int kWorkingSize = 320;   // Images are searched at this size.
inline constexpr float kMinContrast = 12;  // Between foreground and background, of 255.

// The strokes of a drawn or photographed character, true where there is foreground. Throws if it is
// blank.
Plane<std::uint8_t> find_strokes(const Image& decoded_image);

// In pixels, on average. `area` is their number of pixels.
double stroke_width(const Plane<std::uint8_t>& strokes, double area);

}  // namespace flashcnn::io
