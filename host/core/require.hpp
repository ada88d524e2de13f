#pragma once

#include <fmt/core.h>

#include <utility>

#include <flashcnn/error.hpp>

namespace flashcnn {

template <class Failure = InvalidArgument, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Failure(fmt::format(message, std::forward<Args>(args)...));
}

template <class Failure = InvalidArgument, class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
  if (!condition) fail<Failure>(message, std::forward<Args>(args)...);
}

}  // namespace flashcnn
