// Times every variant of every op beside cuDNN and cuBLAS. docs/performance.md gives the method.
#include <CLI/CLI.hpp>
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <limits>

#include "bench/kernels/case.hpp"
#include "bench/kernels/journal.hpp"
#include "bench/kernels/peers.hpp"
#include "host/core/require.hpp"

namespace flashcnn::bench {
namespace {

using Clock = std::chrono::steady_clock;

// The exit status when benchmarks remain, which a new process with the same journal will run.
constexpr int kUnfinished = 3;

struct Options {
  std::string device = "cuda";
  std::string journal;
  double seconds = std::numeric_limits<double>::infinity();
  bool tiny = false;
};

class Session {
 public:
  Session(const Rig& rig, const Options& options)
      : rig_(rig),
        journal_(rig.simulated() ? "" : options.journal),
        seconds_(options.seconds),
        ceilings_(ceiling_cases(rig)),
        ops_(options.tiny ? tiny_cases(rig) : op_cases(rig)) {}

  void register_benchmarks() {
    for (const std::vector<Case>* cases : {&ceilings_, &ops_}) {
      for (const Case& work : *cases) {
        for (const Contender& contender : work.contenders) {
          if (journal_.has(work, contender)) continue;
          benchmark::RegisterBenchmark(
              benchmark_name(work, contender).c_str(),
              [this, &work, &contender](benchmark::State& state) { run(state, work, contender); })
              ->Iterations(1)
              ->UseManualTime()
              ->Unit(benchmark::kMicrosecond);
        }
      }
    }
  }

  [[nodiscard]] int exit_status() const { return unfinished_ ? kUnfinished : failed_ ? 1 : 0; }

 private:
  void run(benchmark::State& state, const Case& work, const Contender& contender) {
    unfinished_ |= std::chrono::duration<double>(Clock::now() - start_).count() > seconds_;
    if (unfinished_) return state.SkipWithError("not run");
    if (current_ != &work && current_ != nullptr) current_->release();
    current_ = &work;

    journal_.begin(work, contender);
    try {
      require<Error>(!journal_.keeps_dying(work, contender), "left out after its crashes");
      const Measurement measurement = measure(work, contender);
      journal_.succeed(measurement);
      for ([[maybe_unused]] const auto iteration : state) {
        state.SetIterationTime(measurement.warm.seconds);
      }
      show(state, work, contender, measurement);
    } catch (const Error& error) {
      failed_ = true;
      // A fault in a kernel is sticky: only a new process can go on.
      unfinished_ = cudaDeviceSynchronize() != cudaSuccess;
      cudaGetLastError();
      unfinished_ ? journal_.die(error.what()) : journal_.fail(error.what());
      state.SkipWithError(error.what());
    }
  }

  Measurement measure(const Case& work, const Contender& contender) {
    const Entry entry = contender.prepare();
    Measurement result{.warm = rig_.warm(entry.enqueue),
                       .cold = rig_.cold(entry.enqueue),
                       .bytes = entry.bytes,
                       .detail = entry.detail};
    result.warm.seconds /= entry.repeats;
    result.cold.seconds /= entry.repeats;
    result.roofline = least_seconds(work.flop, entry.bytes, contender.math) / result.cold.seconds;
    for (const Contender& peer : work.contenders) {
      const auto theirs = journal_.find(work, peer);
      if (peer.peer && !contender.peer && peer.math == contender.math && theirs) {
        result.speedup = theirs->warm.seconds / result.warm.seconds;
      }
    }
    return result;
  }

  // By the ceilings as measured; 0 if they have not been.
  [[nodiscard]] double least_seconds(double flop, double bytes, Precision math) const {
    double bandwidth = 0;
    double rate = 0;
    for (const Case& ceiling : ceilings_) {
      for (const Contender& way : ceiling.contenders) {
        const auto found = journal_.find(ceiling, way);
        if (!found) continue;
        const double seconds = found->warm.seconds;
        if (ceiling.op == "copy") bandwidth = std::max(bandwidth, found->bytes / seconds);
        if (ceiling.op == "matrix" && way.math == math) rate = ceiling.flop / seconds;
      }
    }
    return bandwidth > 0 && rate > 0 ? std::max(bytes / bandwidth, flop / rate) : 0;
  }

  static void show(benchmark::State& state, const Case& work, const Contender& contender,
                   const Measurement& measurement) {
    state.counters["cold_us"] = measurement.cold.seconds * 1e6;
    state.counters["FLOP/s"] = work.flop / measurement.warm.seconds;
    state.counters["bytes/s"] = measurement.bytes / measurement.warm.seconds;
    state.counters["roofline_%"] = 100 * measurement.roofline;
    if (measurement.speedup > 0) state.counters["speedup"] = measurement.speedup;
    state.SetLabel(contender.chosen_for.empty() ? measurement.detail : "chosen");
  }

  const Rig& rig_;
  Journal journal_;
  Clock::time_point start_ = Clock::now();
  double seconds_;
  std::vector<Case> ceilings_, ops_;
  const Case* current_ = nullptr;
  bool failed_ = false;
  bool unfinished_ = false;
};

// Says what ran, and gives no figures.
class SimulatorReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      const bool failed = run.counters.empty();
      std::cout << run.run_name.function_name << (failed ? " FAILED " : " ran") << message(run)
                << '\n';
    }
  }

 private:
  // Google Benchmark renamed this member in 1.8.
  template <class Result>
  static std::string message(const Result& run) {
    if constexpr (requires { run.skip_message; }) {
      return run.skip_message;
    } else {
      return run.error_message;
    }
  }
};

int run(int argc, char** argv) {
  Options options;
  CLI::App parser("Times every kernel variant beside cuDNN and cuBLAS");
  parser.footer("Google Benchmark's --benchmark_filter and --benchmark_list_tests apply too.");
  parser.add_option("--device", options.device, "cuda or cuda:N");
  parser.add_option("--journal", options.journal, "A table to add to; what it has is not repeated");
  parser.add_option("--seconds", options.seconds, "Start nothing after this long, and exit with 3");
  parser.add_flag("--tiny", options.tiny, "Every op at one tiny size, as a simulator needs");
  parser.allow_extras();
  CLI11_PARSE(parser, argc, argv);

  const Device device = Device::named(options.device);
  require(device.backend == Backend::cuda, "--device must be a GPU");
  cuda::check(cudaSetDevice(device.index));
  const Rig rig(device);
  for (const std::string& extra : parser.remaining()) {
    require(extra.starts_with("--benchmark_"), "unknown argument {}", extra);
    require(!rig.simulated() || !extra.starts_with("--benchmark_out"),
            "the simulator's times mean nothing, so none is written");
  }
  benchmark::Initialize(&argc, argv);
  if (const auto obstacle = cudnn_obstacle(rig)) std::cerr << "no cuDNN: " << *obstacle << '\n';

  Session session(rig, options);
  session.register_benchmarks();
  benchmark::AddCustomContext("device", device.description);
  SimulatorReporter without_figures;
  benchmark::RunSpecifiedBenchmarks(rig.simulated() ? &without_figures : nullptr);
  return session.exit_status();
}

}  // namespace
}  // namespace flashcnn::bench

int main(int argc, char** argv) try {
  return flashcnn::bench::run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "kernel_bench: " << error.what() << '\n';
  return 2;
}
