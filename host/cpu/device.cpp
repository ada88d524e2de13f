#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "host/cpu/backend.hpp"
#include "host/cpu/kernels.hpp"

namespace flashcnn::cpu {
namespace {

// A container may see every core of its host and be granted the time of only a few.
int count_usable_cores() {
  const std::int64_t visible = omp_get_max_threads();
  std::int64_t quota = 0;
  std::int64_t period = 0;
  const bool limited =
      std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && quota > 0 && period > 0;
  return static_cast<int>(limited ? std::min(visible, ceil_div(quota, period)) : visible);
}

}  // namespace

Device open_device(int threads) {
  return {.processors = threads > 0 ? threads : count_usable_cores(),
          .description = std::string(instruction_sets().front()->name)};
}

}  // namespace flashcnn::cpu
