#include "bench/kernels/rig.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bench/kernels/probes.hpp"

namespace flashcnn::bench {
namespace {

// The few microseconds between an event and a graph are then under 1% of a replay.
constexpr double kReplaySeconds = 1e-3;
constexpr int kReplays = 9;
constexpr int kMaxCalls = 500;
// A slow call is replayed only as often as fits in this.
constexpr double kPatienceSeconds = 0.05;

}  // namespace

Rig::Rig(Device device) : device_(std::move(device)) {
  int l2_bytes = 1 << 10;  // The simulator has no cache to empty.
  if (!simulated()) {
    cuda::check(cudaDeviceGetAttribute(&l2_bytes, cudaDevAttrL2CacheSize, device_.index));
  }
  evictor_ = Buffer(device_, std::size_t{kEvictorInL2s} * l2_bytes);
}

Timing Rig::warm(const Enqueue& enqueue) const { return time(enqueue, kReplaySeconds, kReplays); }

Timing Rig::cold(const Enqueue& enqueue) const {
  const Timing alone = warm([&] { evict(); });
  const Timing both = warm([&] {
    evict();
    enqueue();
  });
  const double seconds = both.seconds - alone.seconds;
  return {seconds, (both.spread * both.seconds + alone.spread * alone.seconds) / std::abs(seconds)};
}

double Rig::rough_seconds(const Enqueue& enqueue) const {
  return time(enqueue, kReplaySeconds / 4, 3).seconds;
}

Timing Rig::time(const Enqueue& enqueue, double replay_seconds, int most_replays) const {
  const auto graph_of = [&](int calls) {
    return cuda::capture(stream(), [&] {
      for (int call = 0; call < calls; ++call) enqueue();
    });
  };
  const auto replay = [&](const cuda::OwnedGraph& graph) {
    cuda::check(cudaGraphLaunch(graph.get(), stream()));
  };

  enqueue();  // Loading a module, or whatever else a first call does, cannot be captured.
  cuda::OwnedGraph graph = graph_of(1);
  const double once = between_events([&] { replay(graph); });
  if (simulated()) return {once};

  // A single short call is mostly overhead, so the count settles in two rounds.
  int calls = 1;
  double seconds = once;
  for (int round = 0; round < 2 && seconds < replay_seconds; ++round) {
    calls =
        static_cast<int>(std::min<double>(std::ceil(calls * replay_seconds / seconds), kMaxCalls));
    graph = graph_of(calls);
    seconds = between_events([&] { replay(graph); });
  }

  const double affordable = std::max(kPatienceSeconds / seconds, 2.0);
  std::vector<double> samples(static_cast<int>(std::min<double>(affordable, most_replays)));
  for (double& sample : samples) {
    // An untimed replay keeps the GPU busy while the host submits the timed one.
    if (seconds < kPatienceSeconds / 10) replay(graph);
    sample = between_events([&] { replay(graph); }) / calls;
  }
  std::ranges::sort(samples);
  const double median = samples[samples.size() / 2];
  return {median, (samples.back() - samples.front()) / 2 / median};
}

double Rig::between_events(const Enqueue& enqueue) const {
  cuda::check(cudaEventRecord(start_.get(), stream()));
  enqueue();
  cuda::check(cudaEventRecord(stop_.get(), stream()));
  cuda::check(cudaEventSynchronize(stop_.get()));
  float milliseconds = 0;
  cuda::check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()));
  return milliseconds * 1e-3;
}

void Rig::evict() const { read_through(evictor_.data(), evictor_.size(), stream()); }

}  // namespace flashcnn::bench
