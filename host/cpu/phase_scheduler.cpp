#include "host/cpu/phase_scheduler.hpp"

#include <hwy/cache_control.h>
#include <omp.h>

#include <algorithm>
#include <chrono>

namespace flashcnn::cpu {
namespace {

using namespace std::chrono_literals;

template <class Condition>
bool spin_until(Condition condition, std::chrono::nanoseconds timeout) {
  if (condition()) return true;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  do {
    hwy::Pause();
    if (condition()) return true;
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

#if defined(__x86_64__)
constexpr std::uint64_t kFlushBits = 0x8040;  // Of results and of operands.
std::uint64_t get_float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1 << 24;
std::uint64_t get_float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t get_float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

void PhaseScheduler::run(const std::function<void(Worker&)>& routine) {
  for (Counter& claim : claims_) claim.value = 0;
  completed_.value = 0;
  ended_.value = 0;
#pragma omp parallel num_threads(shard_count())
  {
    const FlushDenormals flush;
    Worker worker(*this, omp_get_thread_num());
    routine(worker);
  }
}

bool PhaseScheduler::claim(int shard, std::int64_t phase) {
  std::atomic<std::int64_t>& last = claims_[shard].value;
  std::int64_t previous = phase - 1;
  return last.load(std::memory_order_relaxed) == previous &&
         last.compare_exchange_strong(previous, phase);
}

void PhaseScheduler::complete(std::int64_t phase) {
  if (++completed_.value != phase * shard_count()) return;
  ended_.value = phase;
  ended_.value.notify_all();
}

bool PhaseScheduler::ends_soon(std::int64_t phase) const {
  return spin_until([&] { return ended_.value >= phase; }, 3us);
}

void PhaseScheduler::await(std::int64_t phase) const {
  // After spinning for about the cost of a wake-up, sleep, which frees this core for the awaited
  // thread.
  if (!spin_until([&] { return ended_.value >= phase; }, 200us)) ended_.value.wait(phase - 1);
}

int choose_shard_count(int threads, int items, double multiply_adds_per_item) {
  constexpr double kMinWorkPerShard = 1e5;  // A few microseconds.
  const double max_count = std::min(threads, items);
  return static_cast<int>(
      std::clamp(items * multiply_adds_per_item / kMinWorkPerShard, 1.0, max_count));
}

FlushDenormals::FlushDenormals() : saved_(get_float_mode()) { set_float_mode(saved_ | kFlushBits); }

FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

}  // namespace flashcnn::cpu
