// The user's cache of compiled kernels.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace flashcnn::cuda::fused {

// The code that is cached under `key`. If it is missing or corrupt, `compile` gives it.
std::string read_or_compile(std::string_view key, std::string_view extension,
                            const std::function<std::string()>& compile);

}  // namespace flashcnn::cuda::fused
