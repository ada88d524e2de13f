#pragma once

#include <algorithm>

#include "host/cpu/arena.hpp"

namespace flashcnn::cpu {

// Workspace for each shard to list the nonzeros of a matrix.
class NonzeroLists {
 public:
  // `max_extent` bounds the number of lists and their length. Row lists are contiguous, so only
  // their count (at most the larger of the two) and their total length are bounded.
  NonzeroLists(const Kernels& kernels, Extent max_extent, int shard_count, Arena& arena)
      : kernels_(kernels),
        max_lists_(kernels.padded(max_extent.rows)),
        list_capacity_(static_cast<int>(Arena::private_pitch(max_extent.columns))),
        starts_(arena.scratch_rows<int>(shard_count, std::max(max_lists_, max_extent.columns))),
        ends_(arena.scratch_rows<int>(shard_count, std::max(max_lists_, max_extent.columns))),
        origins_(arena.scratch_rows<int>(
            shard_count, check_int_range(std::int64_t{max_lists_} * list_capacity_))),
        values_(arena.scratch_rows(shard_count, std::ptrdiff_t{max_lists_} * list_capacity_)) {}

  // These call the kernels of the same names.
  [[nodiscard]] SparseRows list_rows(Matrix<const float> values, Extent extent, const int* origins,
                                     int shard) const {
    const SparseRows nonzeros = get_lists(extent.rows, shard);
    kernels_.list_rows(values, extent, origins, nonzeros);
    return nonzeros;
  }
  [[nodiscard]] SparseRows list_columns(const WindowGradients& values, int columns,
                                        const int* origins, Extent steps, int shard) const {
    const SparseRows nonzeros = get_lists(columns, shard);
    for (int list = 0; list < kernels_.padded(columns); ++list)
      nonzeros.starts[list] = list * list_capacity_;
    kernels_.list_columns(values, origins, steps, nonzeros);
    return nonzeros;
  }

 private:
  [[nodiscard]] SparseRows get_lists(int lists, int shard) const {
    return {lists, starts_.row(shard), ends_.row(shard), origins_.row(shard), values_.row(shard)};
  }

  const Kernels& kernels_;
  int max_lists_, list_capacity_;
  Matrix<int> starts_, ends_, origins_;
  Matrix<float> values_;
};

}  // namespace flashcnn::cpu
