#pragma once

#include "common/batch.hpp"
#include "host/cpu/kernels.hpp"
#include "host/cpu/range.hpp"

namespace flashcnn::cpu {

// Writes one row per batch index: its sample, as `SampleArrays::shifted` defines it.
void gather(const Kernels& kernels, const SampleArrays& samples, const Batch& batch,
            Range batch_indices, Matrix<float> inputs);

}  // namespace flashcnn::cpu
