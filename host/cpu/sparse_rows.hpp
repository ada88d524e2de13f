// The operands of the kernels that skip zeros.
#pragma once

#include "host/cpu/matrix.hpp"

namespace flashcnn::cpu {

// CSR-like storage: list i holds `values[starts[i]]` to `values[ends[i] - 1]`, and `origins[j]` is
// the offset of the patch that `values[j]` scales.
struct SparseRows {
  int lists;
  int *starts, *ends;
  int* origins;
  float* values;
};

// A patch is `rows` runs of `run` floats. Each nonzero and each list has one.
struct Patch {
  int rows;
  int run;
  std::ptrdiff_t nonzero_pitch, list_pitch;  // From one run to the next.
  Offsets lists;
};

}  // namespace flashcnn::cpu
