// What makes a shape possible. Each throws `InvalidArgument`. Once a shape has passed, every count
// and every index into its tensors fits an int.
#pragma once

#include <flashcnn/shape.hpp>

namespace flashcnn {

void validate(const ImageShape& shape);
void validate(const Conv2dShape& shape);
void validate(const Pool2dShape& shape);
void validate(const DenseShape& shape);
void validate(const ElementwiseShape& shape);
void validate(const DropoutShape& shape);
void validate(const LossShape& shape);
void validate(const DenseSoftmaxShape& shape);

}  // namespace flashcnn
