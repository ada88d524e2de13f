// The results, as a table of tab-separated values that grows by a row per benchmark.
//
// A row is written in two halves, before and after its benchmark, so a process that dies leaves
// word of what killed it. A later process takes up the table, and goes on from there.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "bench/kernels/case.hpp"

namespace flashcnn::bench {

struct Measurement {
  Timing warm{}, cold{};
  double bytes = 0;
  double roofline = 0;  // The least time that the ceilings allow, over the cold time. 0 if unknown.
  double speedup = 0;   // The warm time of the peer at this precision, over ours. 0 without one.
  std::string detail{};
};

// Unique to a benchmark: "preset/128/dense_forward/128x784 dense(128)/sliced".
std::string benchmark_name(const Case& work, const Contender& contender);

class Journal {
 public:
  // With an empty path, nothing is written.
  explicit Journal(const std::filesystem::path& file);

  [[nodiscard]] bool has(const Case& work, const Contender& contender) const;
  // Only the warm time and the bytes are remembered.
  [[nodiscard]] std::optional<Measurement> find(const Case& work, const Contender& contender) const;
  // Whether it has killed so many processes on this op that it should not be tried again.
  [[nodiscard]] bool keeps_dying(const Case& work, const Contender& contender) const;

  void begin(const Case& work, const Contender& contender);
  void succeed(const Measurement& measurement);
  void fail(const std::string& error);
  // As `fail`, for an error that leaves the CUDA context unusable.
  void die(const std::string& error);

 private:
  void take_up(const std::string& row);

  std::ofstream out_;
  std::map<std::string, std::optional<Measurement>> rows_;
  std::map<std::string, int> deaths_;  // By op and contender.
  std::string current_;
};

}  // namespace flashcnn::bench
