#include "host/cli/sweep/ranks.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

namespace flashcnn::cli {
namespace {

long launched_processes() {
  // Open MPI, MPICH and srun. SLURM_NTASKS will not do: a batch script's own commands have it too.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* count = std::getenv(name)) return std::strtol(count, nullptr, 10);
  }
  return 1;
}

// Beside the command in a build tree, and with the libraries once installed.
std::filesystem::path find_module() {
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  for (const char* directory : {".", FLASHCNN_MODULES}) {
    auto file = programs / directory / "libflashcnn_mpi.so";
    if (exists(file)) return file;
  }
  throw std::runtime_error(
      "this flashcnn was built without MPI, so every rank would train every run; install "
      "libopenmpi-dev and build it again");
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  const long launched = launched_processes();
  if (launched <= 1) return std::make_unique<Ranks>();
  // MPI's own plug-ins look for its symbols in the global scope.
  void* library = dlopen(find_module().c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* join = library == nullptr ? nullptr : dlsym(library, "flashcnn_join_mpi");
  if (join == nullptr) throw std::runtime_error(fmt::format("cannot load MPI: {}", dlerror()));
  std::unique_ptr<Ranks> ranks(reinterpret_cast<decltype(&flashcnn_join_mpi)>(join)());
  if (ranks->get_world_rank().size == 1) {
    throw std::runtime_error(
        fmt::format("{} processes were started, but MPI finds no others; use srun --mpi=pmix, or "
                    "the mpirun of the MPI that flashcnn was built with",
                    launched));
  }
  return ranks;
}

}  // namespace flashcnn::cli
