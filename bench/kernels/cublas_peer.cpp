#include <cublas_v2.h>

#include <memory>

#include "bench/kernels/arrays.hpp"
#include "bench/kernels/peers.hpp"
#include "host/core/require.hpp"

namespace flashcnn::bench {
namespace {

// What cuBLAS's manual recommends for Hopper, and more than it does for older chips.
constexpr std::size_t kWorkspaceBytes = 32 << 20;

void check(cublasStatus_t status) {
  require<DeviceError>(status == CUBLAS_STATUS_SUCCESS, "cuBLAS: {}", cublasGetStatusName(status));
}

// It lasts until exit. The default math mode never takes TF32.
cublasHandle_t handle(const Rig& rig) {
  static cublasHandle_t made = [&] {
    cublasHandle_t fresh = nullptr;
    void* workspace = nullptr;
    check(cublasCreate(&fresh));
    check(cublasSetStream(fresh, rig.stream()));
    cuda::check(cudaMalloc(&workspace, kWorkspaceBytes));
    check(cublasSetWorkspace(fresh, workspace, kWorkspaceBytes));
    return fresh;
  }();
  return made;
}

// A row-major matrix, with a row per sample of its view.
struct Factor {
  View view;
  bool transposed = false;
};

// c = a b. cuBLAS is column-major, and so computes c' = b' a'.
Enqueue product(const Rig& rig, const Factor& a, const Factor& b, const View& c) {
  const cudaDataType type = c.element == Element::bf16 ? CUDA_R_16BF : CUDA_R_32F;
  const int depth = a.transposed ? a.view.batch : a.view.image.size();
  return [=, cublas = handle(rig)] {
    const auto operation = [](const Factor& factor) {
      return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    const float one = 1;
    const float zero = 0;
    check(cublasGemmEx(cublas, operation(b), operation(a), c.image.size(), c.batch, depth, &one,
                       b.view.data, type, b.view.image.size(), a.view.data, type,
                       a.view.image.size(), &zero, c.data, type, c.image.size(), CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT));
  };
}

struct Product {
  Factor a, b;
  View expected;
};

Product product_of(const Solved<DenseForward>& work) {
  const auto& [s, op] = work;
  return {{view_of(op.input, s.batch, {s.inputs})},
          {view_of(op.weights, s.units, {s.inputs}), true},
          view_of(op.output, s.batch, {s.units})};
}

Product product_of(const Solved<DenseInputGradient>& work) {
  const auto& [s, op] = work;
  return {{view_of(op.output_gradient, s.batch, {s.units})},
          {view_of(op.weights, s.units, {s.inputs})},
          view_of(op.input_gradient, s.batch, {s.inputs})};
}

Product product_of(const Solved<DenseWeightGradient>& work) {
  const auto& [s, op] = work;
  return {{view_of(op.output_gradient, s.batch, {s.units}), true},
          {view_of(op.input, s.batch, {s.inputs})},
          view_of(op.weight_gradient, s.units, {s.inputs})};
}

Product product_of(const Solved<DenseSoftmax>& work) {
  const auto& [s, op] = work;
  return product_of(Solved<DenseForward>{s.dense(), {op.input, op.weights, nullptr, op.scores}});
}

}  // namespace

Enqueue cublas_product(const Rig& rig, const View& a, const View& b, const View& c) {
  return product(rig, {a}, {b, true}, c);
}

Entry cublas_peer(const Rig& rig, Precision precision, const CublasWork& work) {
  auto [a, b, expected] = std::visit([](const auto& solved) { return product_of(solved); }, work);
  const Element element = element_of(precision);
  const auto arrays = std::make_shared<Arrays>(rig);
  a.view = arrays->add_copy(a.view, element);
  b.view = arrays->add_copy(b.view, element);
  const View c = arrays->add({nullptr, expected.batch, expected.image, element});
  const Enqueue multiply = product(rig, a, b, c);
  multiply();
  require_close(rig, c, expected, peer_tolerance(precision));
  return {[arrays, multiply] { multiply(); }, arrays->bytes()};
}

}  // namespace flashcnn::bench
