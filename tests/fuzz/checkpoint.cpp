// Safetensors and the metadata in it.
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flashcnn;
  return fuzz::read_or_reject({data, size}, [](const auto& file) {
    const Checkpoint checkpoint = load_checkpoint(file);
    fuzz::check_invariant(std::ssize(checkpoint.weights) == checkpoint.model.parameter_count());
  });
}
