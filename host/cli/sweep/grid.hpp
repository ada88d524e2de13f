// The flags that turn one recipe into the runs of a sweep.
#pragma once

#include <string>
#include <vector>

#include "host/cli/flags.hpp"

namespace flashcnn::cli {

class GridFlags {
 public:
  // The flags of one run, with lists for --lr and --weight-decay, and --seeds.
  Flags extend(Flags flags);

  // Throws `InvalidArgument` if the runs are too many.
  void check_size() const;
  // Every seed of the first setting, then of the second, and so on.
  [[nodiscard]] std::vector<Recipe> recipes(const Recipe& base) const;
  [[nodiscard]] std::string describe(const Recipe& base) const;

 private:
  std::vector<double> learning_rates_, weight_decays_;
  int seeds_ = 1;
};

}  // namespace flashcnn::cli
