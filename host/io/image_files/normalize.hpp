// MNIST's normalisation: light strokes on black, scaled to fit a box and centred by their mass.
#pragma once

#include <flashcnn/dataset.hpp>

#include "host/io/image_files/plane.hpp"

namespace flashcnn::io {

// Returns the size of that box if the samples are normalised in this way, and otherwise 0.
int measure_glyph_box_size(const Samples& samples);

// Whether an image is already normalised.
bool is_mnist_normalized(const Plane<std::uint8_t>& image, int ink_box);

// Likewise for a row of a data set, which may be faint and vary as much as training images do.
bool is_centred_on_black(Plane<std::uint8_t> image, int ink_box);

// Renders the strokes normalised, with MNIST's stroke width.
Plane<std::uint8_t> redraw(const Plane<std::uint8_t>& strokes, Extent extent, int ink_box);

}  // namespace flashcnn::io
