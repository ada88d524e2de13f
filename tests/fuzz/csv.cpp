// CSV files, and whatever else `load_dataset` takes the input for.
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flashcnn;
  return fuzz::read_or_reject({data, size}, [](const auto& file) {
    const Dataset dataset = load_dataset(file);
    fuzz::check_invariant(!dataset.train.empty() &&
                          dataset.classes() == std::ssize(dataset.class_names));
  });
}
