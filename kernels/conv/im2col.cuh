// Cross-correlation as a matrix product by cuBLAS.
// Mapping:  a kernel copies every window of an image into a column, cuBLAS multiplies image by
//           image, and for the input gradient a kernel gathers the columns back.
// Gain:     any shape runs at cuBLAS's rate. The price is a copy of each pixel per tap; and alone
//           among the variants it fuses nothing, so pooling goes through an unpooled copy.
// Numerics: fp32, never TF32.
#pragma once

#include "kernels/common/blas.hpp"
#include "kernels/common/sum_partials.cuh"
#include "kernels/conv/weight_gradient.cuh"

namespace flashcnn::cuda::im2col {

template <class Op>
inline constexpr bool kIsWeightGradient = requires { &Op::weight_gradient; };

// Scratch holds cuBLAS's workspace, then three arrays for a chunk of images. An image's columns are
// [filter size + 1, outputs]; the last row is the bias's input.
template <class Op>
struct Chunking {
  static constexpr std::int64_t kMaxFloats = 1 << 26;

  std::int64_t columns, unpooled, partials;  // Floats per image.
  int images;

  explicit Chunking(const Conv2dShape& shape)
      : columns((shape.filter_size() + std::int64_t{1}) * shape.output().area()),
        unpooled(kPools<Op> ? shape.out_channels * shape.output().area() : 0),
        partials(kIsWeightGradient<Op> ? shape.weight_count() + std::int64_t{shape.out_channels}
                                       : 0),
        images(lesser<std::int64_t>(shape.batch, kMaxFloats / (columns + unpooled + partials))) {}
};

static __global__ void to_columns(Conv2dShape shape, Source input, int count, float* columns) {
  const int i = flat_index();
  if (i >= count) return;
  const Extent output = shape.output();
  const int image = i / output.area() / (shape.filter_size() + 1);
  const int weight = i / output.area() % (shape.filter_size() + 1);
  const int tap = weight % shape.window.area();
  const int y = i / output.columns % output.rows * shape.stride.rows + tap / shape.window.columns;
  const int x = i % output.columns * shape.stride.columns + tap % shape.window.columns;
  columns[i] = weight == shape.filter_size()
                   ? 1
                   : input.at(image * shape.in_channels + weight / shape.window.area(),
                              y - shape.pad.rows, x - shape.pad.columns);
}

// `columns` has no row for the bias here.
static __global__ void from_columns(Conv2dShape shape, const float* __restrict__ columns, int start,
                                    int count, Sink sink) {
  const int i = flat_index();
  if (i >= count) return;
  const Extent output = shape.output();
  const int y = i / shape.input.columns % shape.input.rows;
  const int x = i % shape.input.columns;
  const float* taps = columns + i / shape.input.area() * shape.window.area() * output.area();
  const Pool2dShape windows{1, 1, shape.input, shape.window, shape.stride, shape.pad};
  const float sum =
      sum_over_windows(windows, y, x, [&](int row, int column, const PoolWindow& window) {
        return taps[(window.position(y, x) * output.rows + row) * output.columns + column];
      });
  sink.values[start + i] = sink.epilogue.finish(start + i, sum);
}

// Adds the bias to `sums`, and pools them or applies the epilogue in place.
static __global__ void finish(Conv2dShape shape, const float* sums, int start, int count,
                              Sink sink) {
  const int i = flat_index();
  if (i >= count) return;
  const int plane = i / sink.stored.area();
  const float bias = sink.epilogue.bias_of(plane % shape.out_channels);
  const int columns = shape.output().columns;
  sink.write(
      start + i, i / sink.stored.columns % sink.stored.rows, i % sink.stored.columns,
      [&](int y, int x) { return sums[plane * shape.output().area() + y * columns + x] + bias; });
}

static __global__ void spread_out(Source gradient, Extent output, int first_plane, int count,
                                  float* unpooled) {
  const int i = flat_index();
  if (i >= count) return;
  unpooled[i] = gradient.at(first_plane + i / output.area(), i / output.columns % output.rows,
                            i % output.columns);
}

// One chunk of a batch, with its arrays in scratch.
struct Chunk {
  const Conv2dShape& shape;
  const Launch& launch;
  int first, images;
  float *columns, *unpooled, *partials;

  [[nodiscard]] int pixels() const { return shape.output().area(); }
  [[nodiscard]] int output_size() const { return shape.out_channels * pixels(); }

  blas::Matrix windows(const float* input, bool transposed) const {
    const int size = (shape.filter_size() + 1) * pixels();
    enqueue(to_columns, flat_grid(images * size), launch, shape,
            Source{input + first * shape.in_channels * shape.input.area(), nullptr, shape.input},
            images * size, columns);
    return {columns, pixels(), transposed, size};
  }

  [[nodiscard]] blas::Matrix gradient(const Source& source) const {
    if (!source.pooled)
      return {source.values + first * output_size(), pixels(), false, output_size()};
    enqueue(spread_out, flat_grid(images * output_size()), launch, source, shape.output(),
            first * shape.out_channels, images * output_size(), unpooled);
    return {unpooled, pixels(), false, output_size()};
  }

  void forward(const Correlation& problem) const {
    const int size = shape.out_channels * problem.sink.stored.area();
    float* sums = problem.sink.pooled ? unpooled : problem.sink.values + first * size;
    blas::multiply({shape.out_channels,
                    pixels(),
                    shape.filter_size(),
                    {problem.weights, shape.filter_size()},
                    windows(problem.source.values, false),
                    sums,
                    images},
                   launch);
    enqueue(finish, flat_grid(images * size), launch, shape, sums, first * size, images * size,
            problem.sink);
  }

  void input_gradient(const Correlation& problem) const {
    const int size = shape.in_channels * shape.input.area();
    blas::multiply({shape.filter_size(),
                    pixels(),
                    shape.out_channels,
                    {problem.weights, shape.filter_size(), true},
                    gradient(problem.source),
                    columns,
                    images},
                   launch);
    enqueue(from_columns, flat_grid(images * size), launch, shape, columns, first * size,
            images * size, problem.sink);
  }

  void weight_gradient(const WeightGradient& problem) const {
    blas::multiply({shape.out_channels, problem.columns(), pixels(), gradient(problem.gradient),
                    windows(problem.forward.source.values, true), partials, images, first > 0},
                   launch);
  }
};

template <class Op>
bool supports(const Conv2dShape& shape, const Device&) {
  return Chunking<Op>(shape).images > 0;
}

// Smaller layers finish on "direct" before cuBLAS has loaded.
inline bool suits(const Conv2dShape& shape, const Device&) {
  return std::int64_t{shape.output_count()} * shape.filter_size() >= 1 << 26;
}

template <class Op>
std::size_t scratch_bytes(const Conv2dShape& shape, const Device& device) {
  const Chunking<Op> each(shape);
  return blas::workspace_bytes(device) +
         sizeof(float) * each.images * (each.columns + each.unpooled + each.partials);
}

template <class Op>
void launch(const Conv2dShape& shape, const Op& op, const Launch& launch) {
  const Chunking<Op> each(shape);
  float* columns =
      static_cast<float*>(launch.scratch) + blas::workspace_bytes(launch.device) / sizeof(float);
  float* unpooled = columns + each.images * each.columns;
  float* partials = unpooled + each.images * each.unpooled;
  for (int first = 0; first < shape.batch; first += each.images) {
    const Chunk chunk{shape,   launch,   first,   lesser(each.images, shape.batch - first),
                      columns, unpooled, partials};
    if constexpr (kIsWeightGradient<Op>) {
      chunk.weight_gradient(weight_gradient_of(shape, op));
    } else if constexpr (kIsForward<Op>) {
      chunk.forward(correlation_of(shape, op));
    } else {
      chunk.input_gradient(correlation_of(shape, op));
    }
  }
  if constexpr (kIsWeightGradient<Op>) {
    const WeightGradient problem = weight_gradient_of(shape, op);
    sum_partials(partials, each.images, problem.count(), problem.sink, launch);
  }
}

}  // namespace flashcnn::cuda::im2col
