#pragma once

#include <flashcnn/layer.hpp>

namespace flashcnn {

// Sets `layer.output` from the layer's input and options. For a layer with weights,
// `layer.output.channels` must be set already. Throws `InvalidArgument` if the layer is invalid.
void infer_output_shape(Layer& layer);

}  // namespace flashcnn
