#pragma once

#include <atomic>
#include <csignal>

namespace flashcnn::cli {

inline std::atomic<bool> interrupted = false;

// From now on Ctrl-C, SIGTERM and a closed terminal set `interrupted`, and do not end the process.
// Nor does a closed pipe: writing to it fails instead.
inline void defer_interruptions() {
  const auto handler = [](int /*signal*/) { interrupted = true; };
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
  std::signal(SIGPIPE, SIG_IGN);
  if (std::signal(SIGHUP, handler) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
}

}  // namespace flashcnn::cli
