#pragma once

#include <dlfcn.h>

#include "host/core/require.hpp"

namespace flashcnn::cuda {

// A function of a library that is loaded when first needed. cuBLAS and NVRTC take far longer to
// load than a small model takes to train, and most runs use neither. The global scope is searched
// first, so a copy that the program has linked or preloaded is the one that is used.
template <class Function>
Function* library_function(const char* library, const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) {
    void* handle = dlopen(library, RTLD_LAZY);
    address = handle != nullptr ? dlsym(handle, name) : nullptr;
  }
  require<DeviceError>(address != nullptr,
                       "cannot load {} from {}; put CUDA Toolkit 13's libraries on LD_LIBRARY_PATH",
                       name, library);
  return reinterpret_cast<Function*>(address);
}

}  // namespace flashcnn::cuda

#define FLASHCNN_LIBRARY_FUNCTION(library, name) \
  ::flashcnn::cuda::library_function<decltype(name)>(library, #name)
