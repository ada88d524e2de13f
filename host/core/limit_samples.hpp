#pragma once

#include <flashcnn/dataset.hpp>

namespace flashcnn {

// Whether neighbouring samples share a label much more often than in a random order.
bool is_grouped_by_class(const Samples& samples);

// The first `count` samples or, if `is_stratified`, the first of each class in proportion to its
// size, in their original order.
Samples limit_samples(const Samples& samples, int count, bool is_stratified);

}  // namespace flashcnn
