// Moves parameters between the model's order and the fused kernel's packed order.
#pragma once

#include <cstdint>

#include "host/core/variant.hpp"

namespace flashcnn::cuda::fused {

// On the device: for each of `count` packed elements, its index in the model's order, or -1.
struct PackedIndexMap {
  const int* parameter_indices;
  int count;
};

// Fills `packed` and, unless it is null, `packed_bf16`. Null `values` are zeros.
void pack_parameters(PackedIndexMap map, const float* values, float* packed,
                     std::uint16_t* packed_bf16, const Launch& launch);

void unpack_parameters(PackedIndexMap map, const float* packed, float* values,
                       const Launch& launch);

}  // namespace flashcnn::cuda::fused
