// The processes that share a sweep. All train; the first also keeps and prints the results.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <flashcnn/sweep.hpp>

namespace flashcnn::cli {

// The base class implements a single process.
class Ranks {
 public:
  struct RankInfo {
    int rank = 0;
    int size = 1;
  };

  Ranks() = default;
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] virtual RankInfo get_world_rank() const { return {}; }
  [[nodiscard]] virtual RankInfo get_local_rank() const { return {}; }

  // Collective: every rank receives rank 0's value.
  virtual void broadcast(std::string& /*text*/) {}
  virtual void broadcast(std::vector<int>& /*numbers*/) {}

  // Sends to rank 0.
  virtual void send(const RunResult& /*result*/) {}
  // Non-blocking.
  virtual std::optional<RunResult> receive() { return std::nullopt; }
};

// Starts MPI if a launcher has started several processes. From then on, a process that exits with
// a failure ends all the others.
std::unique_ptr<Ranks> join_ranks();

// The MPI module's one entry point. The caller owns the result.
extern "C" Ranks* flashcnn_join_mpi();

}  // namespace flashcnn::cli
