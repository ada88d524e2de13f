// Training by the reference's ops, with numbers rounded to bf16 wherever the fused kernel stores
// them so.
//
// Against the plain reference, rounding flips ReLUs and pooling winners, and only a loose bound can
// hold. Against this, the flips are the same on both sides, and a wrong border or tie shows.
#pragma once

#include "tests/support/training.hpp"

namespace flashcnn::testing {

Outcome run_rounded(const TrainingCase& run, int block_count);

}  // namespace flashcnn::testing
