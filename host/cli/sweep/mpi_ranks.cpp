// The module libflashcnn_mpi.so. No status is checked, because by default an MPI error ends the
// job.
#include <mpi.h>

#include <cstdlib>
#include <stdexcept>
#include <type_traits>

#include "host/cli/sweep/ranks.hpp"

namespace flashcnn::cli {
namespace {

constexpr int kFirst = 0;
constexpr int kResultTag = 1;

// All ranks run the same binary, so results are sent as raw bytes.
static_assert(std::is_trivially_copyable_v<RunResult>);

Ranks::RankInfo get_rank_info(MPI_Comm group) {
  Ranks::RankInfo rank_info;
  MPI_Comm_rank(group, &rank_info.rank);
  MPI_Comm_size(group, &rank_info.size);
  return rank_info;
}

template <class Sequence>
void broadcast_sequence(Sequence& items, MPI_Datatype type) {
  int count = static_cast<int>(items.size());
  MPI_Bcast(&count, 1, MPI_INT, kFirst, MPI_COMM_WORLD);
  items.resize(count);
  MPI_Bcast(items.data(), count, type, kFirst, MPI_COMM_WORLD);
}

// At exit, and so after any error has been printed. Under srun the others would otherwise wait for
// a failed rank for ever.
void leave(int status, void* /*unused*/) {
  if (status != EXIT_SUCCESS) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}

class MpiRanks final : public Ranks {
 public:
  MpiRanks() {
    // A sweep calls back one at a time, but from any of its threads.
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    on_exit(leave, nullptr);
    if (threading < MPI_THREAD_SERIALIZED) {
      throw std::runtime_error("this MPI was built without support for threads");
    }
    world_rank_ = get_rank_info(MPI_COMM_WORLD);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    local_rank_ = get_rank_info(machine);
    MPI_Comm_free(&machine);
  }

  [[nodiscard]] RankInfo get_world_rank() const override { return world_rank_; }
  [[nodiscard]] RankInfo get_local_rank() const override { return local_rank_; }

  void broadcast(std::string& text) override { broadcast_sequence(text, MPI_CHAR); }
  void broadcast(std::vector<int>& numbers) override { broadcast_sequence(numbers, MPI_INT); }

  void send(const RunResult& result) override {
    MPI_Send(&result, sizeof result, MPI_BYTE, kFirst, kResultTag, MPI_COMM_WORLD);
  }

  std::optional<RunResult> receive() override {
    int waiting = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, kResultTag, MPI_COMM_WORLD, &waiting, MPI_STATUS_IGNORE);
    if (waiting == 0) return std::nullopt;
    RunResult result;
    MPI_Recv(&result, sizeof result, MPI_BYTE, MPI_ANY_SOURCE, kResultTag, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return result;
  }

 private:
  RankInfo world_rank_, local_rank_;
};

}  // namespace

Ranks* flashcnn_join_mpi() { return new MpiRanks; }

}  // namespace flashcnn::cli
