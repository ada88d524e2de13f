// A bump allocator. An object that allocates from an arena is constructed twice: on an arena
// without memory, which measures the size, and then on the real one. An op can therefore live in
// its caller's workspace, and an engine in one allocation.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>
#include <optional>
#include <span>

#include "host/core/require.hpp"
#include "host/cpu/kernels.hpp"

namespace flashcnn::cpu {

inline constexpr int kLineBytes = 64;
inline constexpr int kLineFloats = kLineBytes / sizeof(float);

// Pads a pitch against cache-set aliasing, which affects multiples of four cache lines.
constexpr std::ptrdiff_t pad_pitch(std::ptrdiff_t pitch) {
  return pitch % (std::ptrdiff_t{4} * kLineFloats) == 0 ? pitch + kLineFloats : pitch;
}

// Narrows an element count to `int`, the kernels' index type, or throws `OutOfMemory`.
inline int check_int_range(std::int64_t count) {
  constexpr int kMaxCount = std::numeric_limits<int>::max() - 4 * kLineFloats;
  require<OutOfMemory>(count <= kMaxCount,
                       "with its padding, an array would have {} elements, and the CPU's limit is "
                       "{}; use a smaller batch or layer",
                       count, kMaxCount);
  return static_cast<int>(count);
}

class Arena {
 public:
  // `memory` must be aligned to a cache line. If it is null, every allocation returns null.
  explicit Arena(void* memory = nullptr) : memory_(static_cast<std::byte*>(memory)) {}

  [[nodiscard]] std::size_t bytes() const { return used_; }

  // Returns a zeroed array that shares no cache line with another.
  template <class T>
  T* take(std::size_t count) {
    const std::size_t start = used_;
    used_ += round_up<std::size_t>(count * sizeof(T), kLineBytes);
    if (memory_ == nullptr) return nullptr;
    return static_cast<T*>(std::memset(memory_ + start, 0, used_ - start));
  }

  Matrix<float> matrix(std::size_t rows, std::ptrdiff_t pitch) {
    return {take<float>(rows * pitch), pitch};
  }

  // Rows that different threads may write, and that a vector may overrun.
  template <class T = float>
  Matrix<T> private_rows(std::size_t rows, std::ptrdiff_t count) {
    return {take<T>(rows * private_pitch<T>(count)), private_pitch<T>(count)};
  }
  template <class T = float>
  static constexpr std::ptrdiff_t private_pitch(std::ptrdiff_t count) {
    constexpr std::ptrdiff_t kPerLine = kLineBytes / sizeof(T);
    return ((ceil_div(count, kPerLine) + 1) | 1) * kPerLine;  // An odd number of lines.
  }

  // Like `private_rows`, with one row per shard, for data that lives within one call. The rows are
  // not necessarily zeroed.
  template <class T = float>
  Matrix<T> scratch_rows(int shard_count, std::ptrdiff_t count) {
    if (!scratch_) return private_rows<T>(shard_count, count);
    const std::size_t start = scratch_used_;
    scratch_used_ += private_pitch<T>(count) * sizeof(T);
    scratch_bytes_ = std::max(scratch_bytes_, scratch_used_);
    if (memory_ == nullptr) return {};
    return {reinterpret_cast<T*>(scratch_->data + start),
            scratch_->pitch / std::ptrdiff_t{sizeof(T)}};
  }

  // Takes later scratch rows from one pool with `bytes` per shard, which must be the
  // `scratch_bytes` of the measuring arena.
  void pool_scratch(int shard_count, std::size_t bytes) {
    scratch_ = private_rows<std::byte>(shard_count, static_cast<std::ptrdiff_t>(bytes));
  }
  // Declares that objects constructed later never run inside a call of an earlier one, so their
  // scratch rows may overlap.
  void reuse_scratch() { scratch_used_ = 0; }
  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }

  template <class Entry>
  auto table(int count, Entry entry) -> const decltype(entry(0))* {
    auto* entries = take<decltype(entry(0))>(count);
    for (int i = 0; entries != nullptr && i < count; ++i) entries[i] = entry(i);
    return entries;
  }

  // Returns the table 0, step, 2 * step and so on.
  const int* steps(int count, std::ptrdiff_t step = 1) {
    check_int_range(count * step);
    return table(count, [&](int i) { return static_cast<int>(i * step); });
  }

  // Returns the table 0 to `count` - 1.
  std::span<const int> numbers(int count) {
    const int* first = steps(count);
    return {first, first != nullptr ? static_cast<std::size_t>(count) : 0};
  }

 private:
  std::byte* memory_;
  std::size_t used_ = 0;
  std::optional<Matrix<std::byte>> scratch_;
  std::size_t scratch_used_ = 0, scratch_bytes_ = 0;
};

// Allocates Winograd planes for each shard.
struct PlaneSets {
  enum class Use : std::uint8_t { saved, scratch };

  PlaneSets(Use use, int shard_count, Tiling tiling, int rows, std::ptrdiff_t row_pitch,
            Arena& arena)
      : pitch(row_pitch), stride(Arena::private_pitch(rows * row_pitch)) {
    const std::ptrdiff_t size = tiling.planes() * stride;
    sets = use == Use::saved ? arena.private_rows(shard_count, size)
                             : arena.scratch_rows(shard_count, size);
  }

  std::ptrdiff_t pitch, stride;
  Matrix<float> sets;

  [[nodiscard]] Planes of(int shard) const { return {{sets.row(shard), pitch}, stride}; }
};

}  // namespace flashcnn::cpu
