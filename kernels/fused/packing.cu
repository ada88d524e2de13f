#include "kernels/common/launch.cuh"
#include "kernels/fused/packing.hpp"
#include "kernels/tensor_core/instructions.cuh"

namespace flashcnn::cuda::fused {
namespace {

__global__ void gather_packed(PackedIndexMap map, const float* values, float* packed,
                              std::uint16_t* packed_bf16) {
  const int index = flat_index();
  if (index >= map.count) return;
  const int parameter = map.parameter_indices[index];
  const float value = values != nullptr && parameter >= 0 ? values[parameter] : 0;
  packed[index] = value;
  if (packed_bf16 != nullptr) packed_bf16[index] = tensor_core::pack(value, 0);
}

__global__ void scatter_packed(PackedIndexMap map, const float* packed, float* values) {
  const int index = flat_index();
  if (index >= map.count) return;
  if (const int parameter = map.parameter_indices[index]; parameter >= 0) {
    values[parameter] = packed[index];
  }
}

}  // namespace

void pack_parameters(PackedIndexMap map, const float* values, float* packed,
                     std::uint16_t* packed_bf16, const Launch& launch) {
  enqueue(gather_packed, flat_grid(map.count), launch, map, values, packed, packed_bf16);
}

void unpack_parameters(PackedIndexMap map, const float* packed, float* values,
                       const Launch& launch) {
  enqueue(scatter_packed, flat_grid(map.count), launch, map, packed, values);
}

}  // namespace flashcnn::cuda::fused
