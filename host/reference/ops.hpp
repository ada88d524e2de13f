// Every op as plain loops that sum in double. This is the definition of right, so it shares no
// arithmetic with the other back ends, only the shape rules and the random numbers.
#pragma once

#include <flashcnn/ops.hpp>

namespace flashcnn::reference {

void run(const Conv2dShape& shape, const Conv2dForward& op);
void run(const Conv2dShape& shape, const Conv2dInputGradient& op);
void run(const Conv2dShape& shape, const Conv2dWeightGradient& op);
void run(const Conv2dShape& shape, const ConvPoolForward& op);
void run(const Conv2dShape& shape, const ConvPoolInputGradient& op);
void run(const Conv2dShape& shape, const ConvPoolWeightGradient& op);

void run(const Pool2dShape& shape, const MaxPoolForward& op);
void run(const Pool2dShape& shape, const MaxPoolBackward& op);
void run(const Pool2dShape& shape, const AvgPoolForward& op);
void run(const Pool2dShape& shape, const AvgPoolBackward& op);

void run(const ElementwiseShape& shape, const ReluForward& op);
void run(const ElementwiseShape& shape, const ReluBackward& op);
void run(const ElementwiseShape& shape, const SigmoidForward& op);
void run(const ElementwiseShape& shape, const SigmoidBackward& op);
void run(const ElementwiseShape& shape, const TanhForward& op);
void run(const ElementwiseShape& shape, const TanhBackward& op);
void run(const DropoutShape& shape, const Dropout& op);

void run(const DenseShape& shape, const DenseForward& op);
void run(const DenseShape& shape, const DenseInputGradient& op);
void run(const DenseShape& shape, const DenseWeightGradient& op);

void run(const LossShape& shape, const LossAndGradient& op);
void run(const DenseSoftmaxShape& shape, const DenseSoftmax& op);

}  // namespace flashcnn::reference
