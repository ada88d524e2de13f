#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include <flashcnn/dataset.hpp>

#include "common/random.hpp"
#include "host/core/engine.hpp"
#include "host/core/held_out.hpp"
#include "host/core/huge_pages.hpp"
#include "host/core/require.hpp"
#include "host/core/validate.hpp"

namespace flashcnn {

Samples::Samples(ImageShape shape, std::vector<std::uint8_t> pixels,
                 std::vector<std::int32_t> labels)
    : shape_(shape), pixels_(std::move(pixels)), labels_(std::move(labels)) {
  count_and_validate();
}

Samples::Samples(ImageShape shape, std::vector<float> values, std::vector<std::int32_t> labels)
    : shape_(shape), values_(std::move(values)), labels_(std::move(labels)) {
  count_and_validate();
}

Samples Samples::with_targets(ImageShape shape, std::vector<float> values,
                              std::vector<float> targets) {
  Samples samples(shape, std::move(values));
  require(!samples.empty() && !targets.empty() && targets.size() % samples.count() == 0,
          "{} targets do not divide among {} samples", targets.size(), samples.count());
  samples.targets_ = Column(std::move(targets));
  return samples;
}

void Samples::count_and_validate() {
  validate(shape_);
  const std::size_t numbers = pixels().size() + values().size();
  require(numbers % shape_.size() == 0, "{} numbers are not a whole number of {} samples", numbers,
          to_string(shape_));
  const std::size_t count = numbers / shape_.size();
  require(count <= std::numeric_limits<int>::max(), "{} samples are too many", count);
  require(labels().empty() || labels().size() == count, "there are {} labels for {} samples",
          labels().size(), count);
  for (const std::int32_t label : labels()) {
    require(in_range(label, Model::kMaxSampleSize), "the label {} is not a class index", label);
  }
  count_ = static_cast<int>(count);
}

std::vector<float> Samples::input(int index) const {
  require(in_range(index, count_), "there is no sample {} among {}", index, count_);
  const SampleArrays arrays = host_arrays(*this);
  std::vector<float> input(shape_.size());
  for (int i = 0; i < shape_.size(); ++i) input[i] = arrays.input(index, i);
  return input;
}

int Samples::classes() const { return labels().empty() ? 0 : std::ranges::max(labels()) + 1; }

Samples Samples::with_labels(std::vector<std::int32_t> labels) const {
  Samples result = *this;
  result.labels_ = Column(std::move(labels));
  result.targets_ = {};
  result.count_and_validate();
  return result;
}

Samples Samples::with_names(std::vector<std::string> names) const {
  require(names.empty() || std::ssize(names) == count_, "there are {} names for {} samples",
          names.size(), count_);
  Samples result = *this;
  result.names_ = Column(std::move(names));
  return result;
}

Samples Samples::with_pixel_divisor(float divisor) const {
  require(divisor > 0 && std::isnormal(divisor), "the pixel divisor must be positive, not {}",
          divisor);
  Samples result = *this;
  result.pixel_divisor_ = divisor;
  return result;
}

template <class T>
auto Samples::Column<T>::select(std::span<const int> rows, std::size_t width) const -> Column {
  std::vector<T> chosen = reserve_huge_pages<T>(rows.size() * width);
  for (const int index : rows) {
    const auto row = view.subspan(index * width, width);
    chosen.insert(chosen.end(), row.begin(), row.end());
  }
  return Column(std::move(chosen));
}

template <class T>
void Samples::Column<T>::keep(std::span<const int> ascending_rows, std::size_t width) {
  if (owner.use_count() > 1) {
    *this = select(ascending_rows, width);
    return;
  }
  // Another thread may have been reading until it let go, a moment ago.
  std::atomic_thread_fence(std::memory_order_acquire);
  T* next = owner->data();
  for (const int index : ascending_rows) {
    if (const T* row = &view[index * width]; row != next) std::copy(row, row + width, next);
    next += width;
  }
  view = {owner->data(), next};
}

template <class Change>
void Samples::change_columns(int count, Change change) {
  const auto apply = [&](auto& column) {
    if (!column.view.empty()) change(column, column.view.size() / count_);
  };
  apply(pixels_);
  apply(values_);
  apply(labels_);
  apply(targets_);
  apply(names_);
  count_ = count;
}

Samples Samples::slice(int first, int count) const {
  require(first >= 0 && first <= count_ && count >= 0,
          "cannot take {} samples from position {} of {}", count, first, count_);
  count = std::min(count, count_ - first);
  Samples result = *this;
  result.change_columns(count, [&](auto& column, std::size_t width) {
    column.view = column.view.subspan(first * width, count * width);
  });
  return result;
}

Samples Samples::select(std::span<const int> indices) const {
  for (const int index : indices) {
    require(in_range(index, count_), "there is no sample {} among {}", index, count_);
  }
  Samples result = *this;
  result.change_columns(static_cast<int>(indices.size()), [&](auto& column, std::size_t width) {
    column = column.select(indices, width);
  });
  return result;
}

std::pair<Samples, Samples> Samples::split(double fraction, std::uint64_t seed) const& {
  return Samples(*this).split(fraction, seed);
}

std::pair<Samples, Samples> Samples::split(double fraction, std::uint64_t seed) && {
  const int held = held_out_count(count_, fraction);
  std::vector<int> rest;
  std::vector<int> held_out;
  for (int i = 0; i < count_; ++i) {
    (permuted(root_key(seed, Purpose::split), i, count_) < held ? held_out : rest).push_back(i);
  }
  Samples second = select(held_out);
  change_columns(count_ - held, [&](auto& column, std::size_t width) { column.keep(rest, width); });
  return {std::exchange(*this, {}), std::move(second)};
}

int Dataset::classes() const {
  return std::max({static_cast<int>(class_names.size()), train.classes(), test.classes()});
}

}  // namespace flashcnn
