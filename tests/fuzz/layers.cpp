// Layer lists, which a checkpoint stores as they are printed.
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flashcnn;
  constexpr ImageShape kInput{3, 28, 20};
  std::optional<Model> model;
  try {
    model.emplace(std::string(data, data + size), kInput);
  } catch (const InvalidArgument&) {
    return 0;
  }
  fuzz::check_invariant(Model(to_string(*model), kInput) == *model);
  return 0;
}
