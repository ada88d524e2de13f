// Loads a pass's samples into the arenas. One warp selects and prefetches the next pass's samples
// while the other compute warps load this one's.
#pragma once

#include "kernels/fused/patches.cuh"

namespace flashcnn::cuda::fused {

// Called by one warp. Lane l works on image l % 8.
template <class Net>
__device__ __forceinline__ void select_samples(const Pass<Net>& pass) {
  constexpr std::size_t kSize = kLayout<Net>.input.size();
  constexpr int kLineBytes = 128;
  const int image = lane_index() % kMaxImageCount;
  if (image >= pass.image_count) return;
  const SampleArrays& samples = pass.block.arguments.samples;
  const bool is_training = pass.block.is_training();
  const int index = pass.first_index + image;
  const Batch batch = is_training ? pass.block.get_plan(pass.step).batch : Batch{};
  const int sample = batch.sample(index);

  const bool has_bytes = samples.pixels != nullptr;
  const int bytes = has_bytes ? kSize : kSize * sizeof(float);
  const auto* start = has_bytes
                          ? samples.pixels + sample * kSize
                          : reinterpret_cast<const std::uint8_t*>(samples.values + sample * kSize);
#pragma unroll 1
  for (int offset = lane_index() / kMaxImageCount * kLineBytes; offset < bytes + kLineBytes - 1;
       offset += kWarpSize / kMaxImageCount * kLineBytes) {
    prefetch(start + min(offset, bytes - 1));
  }
  if (lane_index() >= kMaxImageCount) return;
  if (samples.labels != nullptr) prefetch(samples.labels + sample);
  pass.get_descriptor(image) = {sample, batch.shift(index)};
  for_each_index<0, kLayout<Net>.stage_count>([&](auto stage) {
    static constexpr StageLayout s = kLayout<Net>.stages[decltype(stage)::value];
    if constexpr (s.stage.dropout != 0) {
      pass.get_dropout_mask(image, s.dropout_index) =
          is_training
              ? DropoutMask(batch.dropout_key, s.stage.dropout_layer, index, s.stage.dropout)
              : DropoutMask(0, 0, 0, 0);
    }
  });
}

// One row of a sample after its shift. `Element` is the stored type.
template <class Net, class Element>
class ShiftedRow {
 public:
  __device__ ShiftedRow(const Pass<Net>& pass, const Element* data, int image, int y, int x)
      : scale_(sizeof(Element) == 1 ? pass.block.arguments.samples.transform_pixel(1) : 1) {
    constexpr ImageShape kShape = kLayout<Net>.input;
    const SampleDescriptor& descriptor = pass.get_descriptor(image);
    const Extent shift = descriptor.shift;
    start_ = data + static_cast<std::size_t>(descriptor.sample) * kShape.size() +
             ((y - shift.rows) * kShape.columns + x - shift.columns);
    // A pixel must be inside the sample both before and after the shift.
    const bool has_row = in_range(y, kShape.rows) && in_range(y - shift.rows, kShape.rows);
    width_ = has_row ? max(kShape.columns - abs(shift.columns), 0) : 0;
    x_ = x - max(shift.columns, 0);
  }

  // Element [channel, y, x + dx], or zero outside the sample.
  __device__ __forceinline__ float load(int channel, int dx) const {
    constexpr ImageShape kShape = kLayout<Net>.input;
    const bool is_inside = in_range(x_ + dx, width_);
    using Wide = decltype(+Element{});
    return scale_ *
           static_cast<float>(
               is_inside ? Wide{__ldg(start_ + channel * kShape.extent().area() + dx)} : 0);
  }

 private:
  float scale_;  // One division serves all the pixels.
  const Element* start_;
  int x_, width_;
};

// A thread writes both columns of one row of a patch, since their windows overlap.
template <class Net, class Element>
__device__ __forceinline__ void load_im2col(const Pass<Net>& pass, const Element* data,
                                            int thread_count) {
  static constexpr StageLayout s = kLayout<Net>.stages[0];
  static constexpr Layer layer = s.stage.head;
  constexpr int kWidth = layer.window.columns;
  constexpr int kChannels = s.input_shape.channels;
  constexpr int kOffsetCount = kWidth + std::min(+kWidth, layer.stride.columns);
  constexpr Extent kGrid{(2 * s.patches().rows - 1) * s.stride.rows + s.window.rows,
                         s.patches().columns};
#pragma unroll kChannels* kOffsetCount <= 8 ? 2 : 1
  for (int i = thread_index(); i < pass.image_count * kGrid.area(); i += thread_count) {
    const auto [image, y, column] = Point::locate(i, kGrid);
    const ShiftedRow row(pass, data, image, y - layer.pad.rows,
                         2 * column * layer.stride.columns - layer.pad.columns);
    float values[kChannels][kOffsetCount];
#pragma unroll
    for (int j = 0; j < kChannels * kOffsetCount; ++j) {
      values[j / kOffsetCount][j % kOffsetCount] = row.load(
          j / kOffsetCount, get_window_offset(j % kOffsetCount, kWidth, layer.stride.columns));
    }
#pragma unroll
    for (int j = 0; j < 2 * s.weights.groups; ++j) {
      const int dx = j % 2;
      const int first = j / 2 * kVectorWidth;
      const auto get = [&](int index) {
        return index < kChannels * kWidth
                   ? values[index / kWidth][index % kWidth + dx * (kOffsetCount - kWidth)]
                   : 0;
      };
      const auto get_pair = [&](int index) {
        return pack(get(first + index), get(first + index + 1));
      };
      *shared_memory<uint4>(pass.get_arena_start(image) +
                            s.input.get_offset({{0, j / 2}, {y}, {dx, column}})) = {
          get_pair(0), get_pair(2), get_pair(4), get_pair(6)};
    }
  }
}

template <class Net, class Element>
__device__ __forceinline__ void load_samples(const Pass<Net>& pass, const Element* data,
                                             int thread_count) {
  static constexpr StageLayout s = kLayout<Net>.stages[0];
  if constexpr (s.has_im2col) {
    load_im2col(pass, data, thread_count);
  } else {
    constexpr ImageShape kShape = kLayout<Net>.input;
    static constexpr TensorView view = s.input.reshape(kShape, s.input_shape);
    constexpr Extent kUsed = kShape == s.input_shape ? s.used_input : kShape.extent();
    const int count = pass.image_count * kShape.channels * kUsed.area();
#pragma unroll 8
    for (int i = thread_index(); i < count; i += thread_count) {
      const auto [plane, y, x] = Point::locate(i, kUsed);
      const int image = static_cast<unsigned>(plane) / kShape.channels;
      const int channel = static_cast<unsigned>(plane) % kShape.channels;
      store_bf16(pass.get_arena_start(image) + view.get_offset(make_element(channel, y, x)),
                 ShiftedRow(pass, data, image, y, x).load(channel, 0));
    }
  }
}

// Called by all compute warps, between two barriers. `pass` has been selected.
template <class Net>
__device__ __forceinline__ void gather_samples(const Pass<Net>& pass) {
  const SampleArrays& samples = pass.block.arguments.samples;
  const int loader_count = pass.warps.thread_count() - kWarpSize;
  if (pass.block.warp + 1 == pass.warps.warp_count) {
    const bool loads_label = samples.labels != nullptr && lane_index() < pass.image_count;
    const int label =
        loads_label ? __ldg(samples.labels + pass.get_descriptor(lane_index()).sample) : 0;
    select_samples(pass.get_next());
    if (loads_label) pass.get_label(lane_index()) = label;
  } else if (samples.pixels != nullptr) {
    load_samples(pass, samples.pixels, loader_count);
  } else {
    load_samples(pass, samples.values, loader_count);
  }
}

}  // namespace flashcnn::cuda::fused
