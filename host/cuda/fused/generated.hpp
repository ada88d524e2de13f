// What generate.cpp defines when the library is built.
#pragma once

#include <span>
#include <string_view>

namespace flashcnn::cuda::fused {

struct CompiledKernel {
  std::string_view key;
  const void* function;
};

// Those of the presets, for MNIST's shape and classes.
std::span<const CompiledKernel> preset_kernels();

struct Header {
  const char* name;  // As it is included.
  const char* text;
};

std::span<const Header> embedded_headers();

}  // namespace flashcnn::cuda::fused
