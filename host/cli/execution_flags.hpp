// The flags that select the device, the engine and the precision.
#pragma once

#include <future>
#include <optional>
#include <string>

#include <flashcnn/network.hpp>

#include "host/cli/flags.hpp"

namespace flashcnn::cli {

class ExecutionFlags {
 public:
  Flags flags();

  // For one of several processes on a machine: unless flags override it, each process selects the
  // next GPU, or an equal part of the cores.
  void share_machine(int process, int processes);
  // Selects the device on another thread, because a GPU takes longer to initialise than data takes
  // to load. An immediate failure is thrown by this call. If `resumed_state` is set and has the
  // same back end, it supplies the defaults.
  std::shared_future<Execution> select_execution_async(
      const TrainingState* resumed_state = nullptr);
  // Logs the placement and the reasons for it.
  void report(Console& console, const Placement& placement) const;

 private:
  Execution select_execution(const TrainingState* resumed_state);

  std::string device_ = "auto";
  std::string device_reason_;
  std::optional<int> threads_;
  std::optional<int> local_rank_index_;
  // The outer is whether the flag was given; the inner is empty for "auto".
  std::optional<std::optional<EngineKind>> engine_;
  std::optional<std::optional<Precision>> precision_;
};

// The keys `device`, `engine` and `precision` after `members`.
Json with_placement(Json members, const Placement& placement);

// Defaults to the engine and precision of the checkpoint's run on this back end, so that both give
// the same accuracy.
Network make_network(const Checkpoint& checkpoint, const Execution& execution);

}  // namespace flashcnn::cli
