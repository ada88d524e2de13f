// A phase scheduler with work stealing, on OpenMP threads.
//
// A phase is a fixed number of shards, and a shard's result does not depend on the thread that runs
// it. Each thread runs its own shard and then any that is unclaimed. The phase ends when all shards
// are done, not when all threads have arrived. So a preempted thread delays no other between
// shards, and the result is the same with fewer threads than shards.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "host/cpu/arena.hpp"

namespace flashcnn::cpu {

class PhaseScheduler {
 public:
  class Worker {
   public:
    // Calls `work(shard)` for the shards that this worker claims, and returns when all are done.
    template <class Work>
    void phase(Work work) {
      ++phase_;
      const int shard_count = scheduler_.shard_count();
      for (int i = 0; i < shard_count; ++i) {
        const int shard = (first_shard_ + i) % shard_count;
        if (scheduler_.claim(shard, phase_)) {
          work(shard);
          scheduler_.complete(phase_);
        }
        // The other workers are usually about to finish, and polling their claims would slow them.
        if (i == 0 && scheduler_.ends_soon(phase_)) return;
      }
      scheduler_.await(phase_);
    }

   private:
    friend PhaseScheduler;
    Worker(PhaseScheduler& scheduler, int first_shard)
        : scheduler_(scheduler), first_shard_(first_shard) {}

    PhaseScheduler& scheduler_;
    int first_shard_;
    std::int64_t phase_ = 0;
  };

  explicit PhaseScheduler(int shard_count) : claims_(shard_count) {}

  [[nodiscard]] int shard_count() const { return static_cast<int>(claims_.size()); }

  // Every worker must run the same phases, and none may throw.
  void run(const std::function<void(Worker&)>& routine);

 private:
  struct alignas(kLineBytes) Counter {
    std::atomic<std::int64_t> value = 0;
  };

  bool claim(int shard, std::int64_t phase);
  void complete(std::int64_t phase);
  [[nodiscard]] bool ends_soon(std::int64_t phase) const;
  void await(std::int64_t phase) const;

  std::vector<Counter> claims_;  // The last phase in which each shard was claimed.
  Counter completed_;            // The number of completed shards, over all phases.
  // The number of completed phases. It has its own cache line, so polling it causes no false
  // sharing with `completed_`.
  Counter ended_;
};

// Returns one shard per thread, or fewer if a shard's work would not cover the cost of its thread.
int choose_shard_count(int threads, int items, double multiply_adds_per_item);

// Flushes denormals to zero in this thread during its lifetime. Many processors take a hundred
// cycles per denormal, and momentum decays into denormals wherever a gradient stays zero.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  std::uint64_t saved_;
};

}  // namespace flashcnn::cpu
