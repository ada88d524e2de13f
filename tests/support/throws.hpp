#pragma once

#include <gmock/gmock.h>

#include <flashcnn/error.hpp>

namespace flashcnn::testing {

// Matches a function that throws `Failure` with `words` in its message.
template <class Failure = InvalidArgument>
auto throws_with_message(const std::string& words) {
  return ::testing::ThrowsMessage<Failure>(::testing::HasSubstr(words));
}

}  // namespace flashcnn::testing
