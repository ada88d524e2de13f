// Images as samples.
#pragma once

#include <span>

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// In the shape that `context` asks for. One error names all the files that cannot be read.
RawImages read_image_files(std::span<const fs::path> files, const LoadContext& context);

// Prepares the characters among `images` as it would in image files, unless `ink_box` is 0.
Samples prepare_array_images(const Samples& images, int ink_box);

}  // namespace flashcnn::io
