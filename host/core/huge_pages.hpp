#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace flashcnn {

// An empty vector with capacity for `count` elements, in huge pages where the system gives them on
// request. Faulting in small pages takes longer than reading a file into them.
template <class T>
std::vector<T> reserve_huge_pages(std::size_t count) {
  constexpr std::size_t kHugePage = 2 << 20;
  std::vector<T> values;
  values.reserve(count);
  void* start = values.data();
  std::size_t bytes = count * sizeof(T);
  if (std::align(kHugePage, kHugePage, start, bytes) != nullptr) {
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  }
  return values;
}

}  // namespace flashcnn
