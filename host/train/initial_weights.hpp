#pragma once

#include <vector>

#include <flashcnn/dataset.hpp>
#include <flashcnn/model.hpp>

namespace flashcnn {

// As `recipe.init` and `recipe.seed` say.
std::vector<float> initial_weights(const Model& model, const Recipe& recipe, const Samples& train);

}  // namespace flashcnn
