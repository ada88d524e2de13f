#pragma once

#include <map>
#include <string>

#include <flashcnn/model.hpp>

#include "host/io/checkpoint/safetensors.hpp"

namespace flashcnn::io {

// By parameter name, the name of the tensor that holds it.
using TensorNames = std::map<std::string, std::string>;

// For a `state_dict` whose names have a prefix, such as "_orig_mod.", or are a module's own, such
// as "conv1.weight". Empty if the tensors do not fit; throws if they fit in several ways.
TensorNames match_tensor_names(const Model& model, const SafetensorsFile::Tensors& tensors);

}  // namespace flashcnn::io
