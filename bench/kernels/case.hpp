// What is benchmarked. A case is a piece of work, and its contenders are the ways to do it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/kernels/rig.hpp"

namespace flashcnn::bench {

// A contender whose result has been checked. `enqueue` owns the memory that it alone uses.
struct Entry {
  Enqueue enqueue;
  double bytes = 0;      // The least that a call must read and write.
  std::string detail{};  // How a library does it.
  int repeats = 1;       // How many times one call does the work.
};

struct Contender {
  std::string name;
  Precision math = Precision::fp32;
  bool peer = false;
  std::vector<Precision> chosen_for{};  // The precisions at which the rule picks this variant.
  std::function<Entry()> prepare{};     // Throws if the result is wrong.
};

struct Case {
  std::string group;
  std::string op;
  int batch = 1;
  std::string shape{};
  std::string layers{};  // Where the presets have it, as in "keras.3".
  double flop = 0;       // Of the textbook sums.
  std::vector<Contender> contenders{};
  std::function<void()> release = [] {};  // Frees the memory that its contenders share.
};

// Copy bandwidth, matrix rates, a grid barrier and a kernel boundary.
std::vector<Case> ceiling_cases(const Rig& rig);

// Those that the targets are about come first.
std::vector<Case> op_cases(const Rig& rig);

// Every op at one size that a simulator gets through.
std::vector<Case> tiny_cases(const Rig& rig);

}  // namespace flashcnn::bench
