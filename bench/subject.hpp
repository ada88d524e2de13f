// What a benchmark of whole training runs is pointed at, and the flags that say so.
#pragma once

#include <CLI/CLI.hpp>

#include <limits>
#include <optional>
#include <string>

#include <flashcnn/flashcnn.hpp>

namespace flashcnn::bench {

struct Subject {
  std::string model{kDefaultPreset};
  std::string data = "mnist";
  std::string device = "auto";
  std::string engine = "auto";
  std::string precision = "auto";
  int threads = 0;
  int limit = std::numeric_limits<int>::max();

  void add_flags(CLI::App& parser) {
    parser.option_defaults()->always_capture_default();
    parser.add_option("--model", model, "A preset or a layer list");
    parser.add_option("--data", data, "A data set's name or path");
    parser.add_option("--device", device, "auto, cuda[:N], cpu or reference");
    parser.add_option("--engine", engine, "auto, fused or layered");
    parser.add_option("--precision", precision, "auto, fp32 or bf16");
    parser.add_option("--threads", threads, "On a CPU; 0 for every core");
    parser.add_option("--limit", limit, "Use only the first images of each split")
        ->check(CLI::PositiveNumber);
  }

  [[nodiscard]] Dataset dataset() const {
    const Dataset whole = load_dataset(data);
    return {whole.train.slice(0, limit), whole.test.slice(0, limit), whole.class_names};
  }

  [[nodiscard]] Execution execution() const {
    return {Device::named(device, threads), unless_auto<EngineKind>(engine),
            unless_auto<Precision>(precision)};
  }

 private:
  template <class Enum>
  static std::optional<Enum> unless_auto(const std::string& name) {
    return name == "auto" ? std::nullopt : std::optional(from_name<Enum>(name));
  }
};

}  // namespace flashcnn::bench
