#pragma once

#include <random>

#include <flashcnn/shape.hpp>

namespace flashcnn::testing {

// Seeded integers, the same with every standard library.
class RandomIntGenerator {
 public:
  explicit RandomIntGenerator(unsigned seed) : random_(seed) {}

  // From `low` to `high`, both included.
  int operator()(int low, int high) {
    return low + static_cast<int>(random_() % static_cast<unsigned>(high - low + 1));
  }
  Extent extent(int low, int high) { return {(*this)(low, high), (*this)(low, high)}; }
  bool one_in(int chances) { return (*this)(1, chances) == 1; }

 private:
  std::mt19937 random_;
};

}  // namespace flashcnn::testing
