// What the project does around libpng, libjpeg and libexif, and its search for foreground.
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flashcnn;
  return fuzz::read_or_reject({data, size}, [&](const auto& file) {
    const Checkpoint checkpoint{.model = Model("logistic", {1, 28, 28}),
                                .weights = {},
                                .source = {.ink_box = size % 8 == 0 ? 20 : 0}};
    fuzz::check_invariant(load_inputs(checkpoint, file).shape() == checkpoint.model.input());
  });
}
