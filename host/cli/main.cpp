#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <new>

#include <flashcnn/device.hpp>
#include <flashcnn/error.hpp>

#include "host/cli/command.hpp"

namespace flashcnn::cli {
namespace {

enum ExitStatus { kSuccess, kFailure, kUsageError };

struct Subcommand {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> command;
};

void add_flag(CLI::App& parser, const Flag& flag) {
  const auto set = [flag](const std::string& value) {
    try {
      flag.set(value);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument(flag.name + ": " + error.what());
    }
  };
  const std::string names = flag.alias.empty() ? flag.name : flag.name + "," + flag.alias;
  if (!flag.name.starts_with('-')) {
    const std::size_t dots = flag.name.find("...");
    CLI::Option* operand = parser.add_option(flag.name.substr(0, dots))->description(flag.help);
    operand->required()->each(set)->type_name("");
    if (dots != std::string::npos) operand->expected(1, -1)->allow_extra_args()->take_all();
  } else if (flag.value_name.empty()) {
    parser.add_flag_callback(flag.name, [set] { set(""); }, flag.help);
  } else if (flag.value_name.ends_with("...")) {
    const auto set_list = [set](const CLI::results_t& words) {
      set(CLI::detail::join(words, ","));
      return true;
    };
    CLI::Option* list = parser.add_option(names, set_list, flag.help);
    list->type_name(flag.value_name.substr(0, flag.value_name.find("...")));
    list->expected(1, -1)->allow_extra_args()->trigger_on_parse();
  } else {
    parser.add_option_function<std::string>(names, set, flag.help)
        ->type_name(flag.value_name)
        ->take_last();
  }
}

ExitStatus run(int count, char** arguments, Console& console) {
  const std::array subcommands = {
      Subcommand{"train", "Train a model and evaluate it on the test split", make_train()},
      Subcommand{"eval", "Evaluate a checkpoint, with a confusion matrix", make_eval()},
      Subcommand{"predict", "Classify image files, or the images of a data set", make_predict()},
      Subcommand{"sweep", "Train and compare many seeds and hyperparameters", make_sweep()},
      Subcommand{"report", "Write an HTML report on a checkpoint", make_report()},
      Subcommand{"data", "Show what is read from a data set, and how", make_data()},
      Subcommand{"info", "List the devices, presets and kernel variants", make_info()},
  };
  CLI::App app("Trains small convolutional networks at the speed of the hardware.", "flashcnn");
  app.set_version_flag("--version", "flashcnn " + std::string(version()));
  app.require_subcommand(0, 1);
  std::string names;
  for (const auto& [name, summary, command] : subcommands) {
    CLI::App& parser = *app.add_subcommand(name, summary);
    parser.footer(command->get_help_footer());
    for (const Flag& flag : command->flags()) add_flag(parser, flag);
    add_flag(parser, {"--json", "", "Write JSON Lines to stdout, and text to stderr",
                      [&](const std::string&) { console.use_json(); }});
    names.append(names.empty() ? "" : ", ").append(name);
  }

  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    throw InvalidArgument(std::string(error.what()) + "; see --help");
  }
  for (const auto& [name, summary, command] : subcommands) {
    if (!app.got_subcommand(name)) continue;
    const bool succeeded = command->run(console);
    console.flush();
    return succeeded ? kSuccess : kFailure;
  }
  throw InvalidArgument("give one of the commands " + names + "; see --help");
}

// The next file to be opened would get a closed stream's descriptor, and with it the console's
// text.
void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

}  // namespace
}  // namespace flashcnn::cli

int main(int count, char** arguments) {
  using namespace flashcnn::cli;
  reserve_standard_descriptors();
  std::signal(SIGXFSZ, SIG_IGN);  // A file past `ulimit -f` is then an error like a full disk.
  Console console;
  try {
    return run(count, arguments, console);
  } catch (const flashcnn::InvalidArgument& error) {
    Console::log_error(error.what());
    return kUsageError;
  } catch (const std::bad_alloc&) {
    Console::log_error("out of memory; use fewer or smaller images, a smaller batch or model");
  } catch (const std::exception& error) {
    Console::log_error(error.what());
  }
  return kFailure;
}
