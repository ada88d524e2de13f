#include <memory>

#include "bench/kernels/arrays.hpp"
#include "bench/kernels/case.hpp"
#include "bench/kernels/peers.hpp"

namespace flashcnn::bench {
namespace {

using Copy = void (*)(void* to, const void* from, std::size_t bytes, Stream);

void copy_by_runtime(void* to, const void* from, std::size_t bytes, Stream stream) {
  cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream));
}

Entry copying(const Rig& rig, Copy copy) {
  constexpr int kSizeInL2s = 16;
  const auto count = static_cast<int>(kSizeInL2s * rig.l2_bytes() / sizeof(float));
  const auto arrays = std::make_shared<Arrays>(rig);
  const View from = arrays->add_random({.batch = count}, kReals);
  const View to = arrays->add(from);
  const Enqueue enqueue = [=, &rig, owner = arrays] {
    copy(to.data, from.data, from.bytes(), rig.stream());
  };
  enqueue();
  require_close(rig, to, from, 0);
  return {enqueue, arrays->bytes()};
}

Entry multiplying(const Rig& rig, int side, Precision precision) {
  const View square{nullptr, side, {side}, element_of(precision)};
  const auto arrays = std::make_shared<Arrays>(rig);
  const Enqueue multiply = cublas_product(rig, arrays->add_random(square, kReals),
                                          arrays->add_random(square, kReals), arrays->add(square));
  return {[arrays, multiply] { multiply(); }, arrays->bytes()};
}

Entry barriers(const Rig& rig) {
  const int count = rig.simulated() ? 2 : 2000;
  return {.enqueue = [&rig, count] { launch_grid_barriers(rig.device(), count, rig.stream()); },
          .repeats = count};
}

Entry boundary(const Rig& rig) {
  return {[&rig] { launch_empty_kernel(rig.stream()); }};
}

}  // namespace

std::vector<Case> ceiling_cases(const Rig& rig) {
  const int side = rig.simulated() ? 16 : 8192;
  const auto matrix = [&rig, side](const char* name, Precision precision) {
    return Contender{.name = name, .math = precision, .prepare = [=, &rig] {
                       return multiplying(rig, side, precision);
                     }};
  };
  const auto copy = [&rig](const char* name, Copy how) {
    return Contender{.name = name, .prepare = [=, &rig] { return copying(rig, how); }};
  };
  return {
      {.group = "ceiling",
       .op = "copy",
       .contenders = {copy("memcpy", copy_by_runtime), copy("kernel", copy_by_kernel)}},
      {.group = "ceiling",
       .op = "matrix",
       .flop = 2.0 * side * side * side,
       .contenders = {matrix("fp32", Precision::fp32), matrix("bf16", Precision::bf16)}},
      {.group = "ceiling",
       .op = "latency",
       .contenders = {{.name = "grid_barrier", .prepare = [&rig] { return barriers(rig); }},
                      {.name = "kernel_boundary", .prepare = [&rig] { return boundary(rig); }}}},
  };
}

}  // namespace flashcnn::bench
