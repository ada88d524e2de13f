#include <charconv>

#include <flashcnn/device.hpp>
#include <flashcnn/names.hpp>

#include "host/core/require.hpp"
#include "host/cpu/backend.hpp"
#include "host/cuda/backend.hpp"

namespace flashcnn {
namespace {

// Up to `most` GPUs that can be used. `problem` is why the last of the others cannot.
std::vector<Device> usable_gpus(std::size_t most, std::string& problem) {
  std::vector<Device> gpus;
  int count = 1;
  for (int index = 0; index < count && gpus.size() < most; ++index) {
    try {
      count = cuda::device_count();
      gpus.push_back(Device::cuda(index));
    } catch (const DeviceError& error) {
      problem = error.what();
    }
  }
  return gpus;
}

}  // namespace

Device Device::reference() {
  return {.backend = Backend::reference, .description = "plain loops that sum in double"};
}

Device Device::cpu(int threads) {
  constexpr int kMaxThreads = 1024;
  require(threads >= 0 && threads <= kMaxThreads, "threads must be from 1 to {}, not {}",
          kMaxThreads, threads);
  return cpu::open_device(threads);
}

Device Device::cuda(int index) { return cuda::open_device(index); }

Device Device::automatic(int threads, std::string* why) {
  std::string problem;
  const std::vector<Device> gpus = usable_gpus(1, problem);
  if (why != nullptr) *why = gpus.empty() ? problem : "it is the first usable GPU";
  return gpus.empty() ? cpu(threads) : gpus.front();
}

Device Device::named(std::string_view name, int threads, std::string* why) {
  constexpr std::string_view kIndexed = "cuda:";
  if (name == "auto") return automatic(threads, why);
  if (name == "cpu") return cpu(threads);
  if (name == "reference") return reference();
  if (name == "cuda") return cuda();
  if (name.starts_with(kIndexed)) {
    int index = 0;
    const char* last = name.data() + name.size();
    const auto [end, error] = std::from_chars(name.data() + kIndexed.size(), last, index);
    if (error == std::errc() && end == last && index >= 0) return cuda(index);
  }
  fail("the device '{}' is not one of auto, cuda, cuda:N, cpu, reference", name);
}

std::string Device::name() const {
  return backend == Backend::cuda ? fmt::format("cuda:{}", index) : std::string(name_of(backend));
}

void Device::synchronize(Stream stream) const {
  if (backend == Backend::cuda) cuda::synchronize(*this, stream);
}

std::vector<Device> devices() {
  std::string problem;
  std::vector<Device> all = usable_gpus(SIZE_MAX, problem);
  all.push_back(Device::cpu());
  all.push_back(Device::reference());
  return all;
}

std::string_view version() { return FLASHCNN_VERSION; }

}  // namespace flashcnn
