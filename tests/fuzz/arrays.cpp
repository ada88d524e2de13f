// IDX and NumPy files. "LABELS" in the input ends the file of images, and starts that of labels.
#include "host/io/data/array_splits.hpp"
#include "host/io/data/scale.hpp"
#include "tests/fuzz/harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flashcnn;
  constexpr std::string_view kSeparator = "LABELS";
  const fuzz::Bytes bytes(data, size);
  const std::size_t cut = std::string(bytes.begin(), bytes.end()).find(kSeparator);
  const bool paired = cut != std::string::npos;
  const fuzz::MemoryFile labels(bytes.subspan(paired ? cut + kSeparator.size() : 0));
  return fuzz::read_or_reject(paired ? bytes.first(cut) : bytes, [&](const auto& images) {
    io::Split split = io::read_arrays(images, {}).train;
    if (paired && !split.images.empty())
      io::read_label_array(labels.path(), split.images.count(), {});
    std::optional<InputScale> scale;
    io::scale_images(std::move(split.images), scale, {});
  });
}
