// The CUDA back end of a build without CUDA: it has no devices and no variants.
#include "host/core/require.hpp"
#include "host/core/variant.hpp"
#include "host/cuda/backend.hpp"

namespace flashcnn::cuda {
namespace {

[[noreturn]] void throw_cuda_absent() {
  fail<DeviceError>("this build has no CUDA support; install CUDA Toolkit 13 and build again");
}

}  // namespace

int device_count() { throw_cuda_absent(); }
Device open_device(int /*index*/) { throw_cuda_absent(); }
void* allocate(const Device& /*device*/, std::size_t /*bytes*/) { throw_cuda_absent(); }
void release(int /*device_index*/, void* /*memory*/) noexcept {}
void copy(int /*device_index*/, void* /*destination*/, const void* /*source*/,
          std::size_t /*bytes*/) {
  throw_cuda_absent();
}
void synchronize(const Device& /*device*/, Stream /*stream*/) { throw_cuda_absent(); }

DeviceScope::DeviceScope(int /*device_index*/) { throw_cuda_absent(); }
DeviceScope::~DeviceScope() = default;

std::unique_ptr<Engine> make_layered_engine(const Workload& /*workload*/, const Device& /*device*/,
                                            Precision /*precision*/) {
  throw_cuda_absent();
}

std::optional<std::string> check_fused_support(const Workload& /*workload*/,
                                               const Device& /*device*/) {
  throw_cuda_absent();
}

bool fused_streams_large_layer(const Workload& /*workload*/, const Device& /*device*/,
                               int /*block_count*/) {
  throw_cuda_absent();
}

std::unique_ptr<Engine> make_fused_engine(const Workload& /*workload*/, const Device& /*device*/) {
  throw_cuda_absent();
}

std::unique_ptr<EngineGroup> make_fused_group(const Workload& /*workload*/,
                                              const Device& /*device*/, int /*members*/) {
  throw_cuda_absent();
}

#define FLASHCNN_EMPTY_TABLE(Op) FLASHCNN_CUDA_TABLE(Op, {})
FLASHCNN_FOR_EACH_OP(FLASHCNN_EMPTY_TABLE)

}  // namespace flashcnn::cuda
