// A subcommand, described without CLI11, so that only main.cpp has to compile that.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "host/cli/console.hpp"

namespace flashcnn::cli {

struct Flag {
  // "--epochs"; or, for what must be given in order, "CHECKPOINT" or "FILE...".
  std::string name;
  std::string value_name;  // Empty for a switch. "X,X..." takes a list, and gets it with commas.
  std::string help;
  std::function<void(const std::string&)> set;  // Throws `InvalidArgument`.
  std::string alias{};                          // PyTorch's spelling of `name`, if it differs.
};

using Flags = std::vector<Flag>;

class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  // The flags' callbacks set members of the command.
  virtual Flags flags() = 0;
  // The text that --help prints after the flags.
  [[nodiscard]] virtual std::string get_help_footer() const { return {}; }
  // Returns whether the command succeeded, or throws.
  virtual bool run(Console& console) = 0;
};

std::unique_ptr<Command> make_train();
std::unique_ptr<Command> make_eval();
std::unique_ptr<Command> make_predict();
std::unique_ptr<Command> make_sweep();
std::unique_ptr<Command> make_report();
std::unique_ptr<Command> make_data();
std::unique_ptr<Command> make_info();

}  // namespace flashcnn::cli
