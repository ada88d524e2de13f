// The shapes that every variant meets: edge cases, then seeded random ones.
#pragma once

#include <string>
#include <vector>

#include <flashcnn/shape.hpp>

namespace flashcnn::testing {

template <class Shape>
std::vector<Shape> test_shapes();

std::string describe(const Conv2dShape& shape);
std::string describe(const Pool2dShape& shape);
std::string describe(const ElementwiseShape& shape);
std::string describe(const DropoutShape& shape);
std::string describe(const DenseShape& shape);
std::string describe(const LossShape& shape);
std::string describe(const DenseSoftmaxShape& shape);

}  // namespace flashcnn::testing
