#include "bench/kernels/arrays.hpp"

#include "host/core/require.hpp"

namespace flashcnn::bench {
namespace {

Distribution below(int limit) { return {0, 1, static_cast<std::uint32_t>(limit)}; }

}  // namespace

View Arrays::add(View like) {
  like.data = buffers_.emplace_back(rig_->device(), like.bytes()).data();
  return like;
}

View Arrays::add_random(const View& like, Distribution values) {
  const View view = add(like);
  fill(view, values, buffers_.size(), rig_->stream());
  return view;
}

View Arrays::add_copy(const View& source, Element element, bool channels_last) {
  const View copy = add({nullptr, source.batch, source.image, element, channels_last});
  convert(source, copy, rig_->stream());
  return copy;
}

const float* Arrays::probabilities(int rows, int columns) {
  constexpr std::uint32_t kLevels = 1 << 10;
  return random<float>(rows * columns, Element::fp32, {0, 1.0F / (kLevels * columns), kLevels});
}

const std::int32_t* Arrays::labels(int count, int classes) {
  return random<std::int32_t>(count, Element::int32, below(classes));
}

const std::uint32_t* Arrays::key() {
  return random<std::uint32_t>(1, Element::int32, below(1 << 24));
}

const std::uint8_t* Arrays::argmax_input(int count, int positions, int width) {
  require(width == 1, "the benchmark has no pooling windows of over 256 positions");
  return random<std::uint8_t>(count, Element::byte, below(positions));
}

void* Arrays::add_output(int count, Element element) {
  const View view = outputs_.emplace_back(add({.batch = count, .element = element}));
  cuda::check(cudaMemsetAsync(view.data, 0xff, view.bytes(), rig_->stream()));
  return view.data;
}

double Arrays::bytes() const {
  double total = 0;
  for (const Buffer& buffer : buffers_) total += buffer.size();
  return total;
}

void require_close(const Rig& rig, const View& actual, const View& expected, double tolerance) {
  const double error = largest_error(rig.device(), actual, expected, rig.stream());
  require<Error>(error <= tolerance, "wrong result: an element is off by {:.2g} of the largest",
                 error);
}

}  // namespace flashcnn::bench
