// The transform from the values in a file to a model's inputs.
#pragma once

#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// Divides `images` by `scale`, after checking that they can be on that scale. An empty `scale` is
// first chosen from `images`, unless `context.uses_format_1`.
Samples scale_images(RawImages images, std::optional<InputScale>& scale,
                     const LoadContext& context);

}  // namespace flashcnn::io
