#pragma once

#include <algorithm>
#include <cstdint>

#include "common/portable.hpp"

namespace flashcnn::cpu {

struct Range {
  int first;
  int end;

  [[nodiscard]] constexpr int size() const { return end - first; }
  [[nodiscard]] constexpr bool empty() const { return end == first; }
};

// Returns part `index` of [0, count), divided into `parts` as evenly as multiples of `grain` allow.
constexpr Range part(int count, int parts, int index, int grain = 1) {
  if (parts == 1) return {0, count};
  const std::int64_t grains = ceil_div(count, grain);
  const auto cut = [&](int at) {
    return static_cast<int>(std::min<std::int64_t>(grains * at / parts * grain, count));
  };
  return {cut(index), cut(index + 1)};
}

// Divides `range` evenly into `chunk_count` chunks, and visits the longer ones first.
template <class Visit>
void for_each_even_chunk(Range range, int chunk_count, Visit visit) {
  if (chunk_count == 0) return;
  const int length = range.size() / chunk_count;
  int longer = range.size() % chunk_count;
  for (int first = range.first; first < range.end; --longer) {
    const Range chunk{first, first + length + (longer > 0 ? 1 : 0)};
    visit(chunk);
    first = chunk.end;
  }
}

// Likewise, with the fewest chunks of length at most `max_count`.
template <class Visit>
void for_each_chunk(Range range, int max_count, Visit visit) {
  for_each_even_chunk(range, ceil_div(range.size(), max_count), visit);
}

}  // namespace flashcnn::cpu
