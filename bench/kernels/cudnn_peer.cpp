// Each op as the chains of cuDNN calls that can do it, and the search for the fastest.
#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "bench/kernels/arrays.hpp"
#include "bench/kernels/cudnn_graph.hpp"
#include "bench/kernels/peers.hpp"

namespace flashcnn::bench {
namespace {

using cudnn::Convolution;
using cudnn::Pass;
using Steps = std::vector<Enqueue>;

constexpr float kOne = 1;
constexpr float kZero = 0;

// The handle and these two descriptors last until exit.
struct Library {
  cudnnHandle_t handle = nullptr;
  cudnnActivationDescriptor_t relu = nullptr;
  cudnnPoolingDescriptor_t halving = nullptr;

  explicit Library(const Rig& rig) {
    FLASHCNN_CUDNN(cudnnCreate, &handle);
    FLASHCNN_CUDNN(cudnnSetStream, handle, rig.stream());
    FLASHCNN_CUDNN(cudnnCreateActivationDescriptor, &relu);
    FLASHCNN_CUDNN(cudnnSetActivationDescriptor, relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN,
                   0.0);
    FLASHCNN_CUDNN(cudnnCreatePoolingDescriptor, &halving);
    FLASHCNN_CUDNN(cudnnSetPooling2dDescriptor, halving, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2,
                   2, 0, 0, 2, 2);
  }
};

const Library& library(const Rig& rig) {
  static const Library instance(rig);
  return instance;
}

std::shared_ptr<cudnnTensorStruct> describe(const View& view) {
  cudnnTensorDescriptor_t raw = nullptr;
  FLASHCNN_CUDNN(cudnnCreateTensorDescriptor, &raw);
  std::shared_ptr<cudnnTensorStruct> owned(raw,
                                           FLASHCNN_CUDNN_FUNCTION(cudnnDestroyTensorDescriptor));
  FLASHCNN_CUDNN(cudnnSetTensor4dDescriptor, raw,
                 view.channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW, cudnn::data_type(view),
                 view.batch, view.image.channels, view.image.rows, view.image.columns);
  return owned;
}

ImageShape image(int channels, Extent extent) { return {channels, extent.rows, extent.columns}; }

// Tries an op's chains in one layout, and keeps the fastest whose result is right.
class Search {
 public:
  Search(const Rig& rig, Precision precision, bool channels_last)
      : rig_(rig), cudnn_(library(rig)), precision_(precision), channels_last_(channels_last) {}

  Entry best{};
  double best_seconds = std::numeric_limits<double>::infinity();
  std::string failure;  // The first.

  template <class Op>
    requires std::is_same_v<typename Op::Shape, Conv2dShape>
  void operator()(const Solved<Op>& work) {
    constexpr bool kPooled = requires { &Op::argmax; };
    const auto& [s, op] = work;
    const ImageShape input = image(s.in_channels, s.input);
    const ImageShape filter = image(s.in_channels, s.window);
    const ImageShape unpooled = image(s.out_channels, s.output());
    const ImageShape output = kPooled ? image(s.out_channels, s.pooled()) : unpooled;
    Convolution c{Pass::forward, s.stride, s.pad, {}, {}, {}};

    if constexpr (requires { &Op::output; }) {
      c.x = given(op.input, s.batch, input);
      c.w = given(op.weights, s.out_channels, filter);
      const View bias = given(op.bias, 1, {s.out_channels});
      const View result = wanted(op.output, s.batch, output);
      c.y = kPooled ? temporary(s.batch, unpooled) : result;
      try_forward(c, bias, kPooled ? Steps{pool(c.y, result)} : Steps{}, result);
    } else {
      c.y = given(op.output_gradient, s.batch, output);
      Steps unpooling;
      if constexpr (kPooled) unpooling = {unpool(s, op.argmax, c.y)};
      if constexpr (requires { &Op::weight_gradient; }) {
        c.pass = Pass::weight_gradient;
        c.x = given(op.input, s.batch, input);
        c.w = wanted(op.weight_gradient, s.out_channels, filter);
        try_engines(c, unpooling, {}, "");
      } else {
        // A layer unpools once for both of its gradients, and the weight gradient is charged.
        for (const Enqueue& step : unpooling) step();
        c.pass = Pass::input_gradient;
        c.w = given(op.weights, s.out_channels, filter);
        c.x = wanted(op.input_gradient, s.batch, input);
        try_engines(c, {}, {}, "");
      }
    }
  }

  void operator()(const Solved<ReluForward>& work) {
    const auto& [s, op] = work;
    const View x = given(op.input, 1, {1, 1, s.count});
    try_chain({relu(x, wanted(op.output, 1, x.image))}, "");
  }

  void operator()(const Solved<ReluBackward>& work) {
    const auto& [s, op] = work;
    const View y = given(op.output, 1, {1, 1, s.count});
    const View dy = given(op.output_gradient, 1, y.image);
    try_chain({relu_backward(y, dy, wanted(op.input_gradient, 1, y.image))}, "");
  }

  void operator()(const Solved<MaxPoolForward>& work) {
    const auto& [s, op] = work;
    const View x = given(op.input, s.batch, image(s.channels, s.input));
    try_chain({pool(x, wanted(op.output, s.batch, image(s.channels, s.output())))}, "");
  }

  void operator()(const Solved<MaxPoolBackward>& work) {
    const auto& [s, op] = work;
    const View dy = given(op.output_gradient, s.batch, image(s.channels, s.output()));
    const View dx = wanted(op.input_gradient, s.batch, image(s.channels, s.input));
    try_chain({pool_backward(pooled_as(s, op.argmax), dy, dx)}, "");
  }

 private:
  struct Pooled {
    View x, y;
  };

  View temporary(int batch, ImageShape shape) {
    return arrays_->add({nullptr, batch, shape, element_of(precision_), channels_last_});
  }
  View given(const float* values, int batch, ImageShape shape) {
    const View copy =
        arrays_->add_copy(view_of(values, batch, shape), element_of(precision_), channels_last_);
    bytes_ += copy.bytes();
    return copy;
  }
  View wanted(const float* expected, int batch, ImageShape shape) {
    expected_ = view_of(expected, batch, shape);
    result_ = temporary(batch, shape);
    bytes_ += result_.bytes();
    return result_;
  }

  [[nodiscard]] Enqueue add_bias(const View& bias, const View& y) const {
    return [=, &cudnn = cudnn_, small = describe(bias), large = describe(y)] {
      FLASHCNN_CUDNN(cudnnAddTensor, cudnn.handle, &kOne, small.get(), bias.data, &kOne,
                     large.get(), y.data);
    };
  }
  [[nodiscard]] Enqueue relu(const View& x, const View& y) const {
    return [=, &cudnn = cudnn_, shape = describe(x)] {
      FLASHCNN_CUDNN(cudnnActivationForward, cudnn.handle, cudnn.relu, &kOne, shape.get(), x.data,
                     &kZero, shape.get(), y.data);
    };
  }
  // A ReLU's output is positive where its input is, so it can stand in for it.
  [[nodiscard]] Enqueue relu_backward(const View& y, const View& dy, const View& dx) const {
    return [=, &cudnn = cudnn_, shape = describe(y)] {
      FLASHCNN_CUDNN(cudnnActivationBackward, cudnn.handle, cudnn.relu, &kOne, shape.get(), y.data,
                     shape.get(), dy.data, shape.get(), y.data, &kZero, shape.get(), dx.data);
    };
  }
  [[nodiscard]] Enqueue pool(const View& x, const View& y) const {
    return [=, &cudnn = cudnn_, large = describe(x), small = describe(y)] {
      FLASHCNN_CUDNN(cudnnPoolingForward, cudnn.handle, cudnn.halving, &kOne, large.get(), x.data,
                     &kZero, small.get(), y.data);
    };
  }
  [[nodiscard]] Enqueue pool_backward(const Pooled& forward, const View& dy, const View& dx) const {
    return [=, &cudnn = cudnn_, large = describe(dx), small = describe(dy)] {
      FLASHCNN_CUDNN(cudnnPoolingBackward, cudnn.handle, cudnn.halving, &kOne, small.get(),
                     forward.y.data, small.get(), dy.data, large.get(), forward.x.data, &kZero,
                     large.get(), dx.data);
    };
  }

  // cuDNN finds the winners again from a forward pass, so this makes one that has ours.
  Pooled pooled_as(const Pool2dShape& s, const std::uint8_t* argmax) {
    const Pooled forward{temporary(s.batch, image(s.channels, s.input)),
                         temporary(s.batch, image(s.channels, s.output()))};
    mark_winners(s, argmax, forward.x, rig_.stream());
    pool(forward.x, forward.y)();
    return forward;
  }

  // Leaves `gradient` naming the unpooled one. The way back through ReLU is not charged, since a
  // compiler could fuse it into whatever made the gradient.
  Enqueue unpool(const Conv2dShape& s, const std::uint8_t* argmax, View& gradient) {
    const Pooled forward = pooled_as({s.batch, s.out_channels, s.output()}, argmax);
    const View pooled = std::exchange(gradient, temporary(s.batch, forward.x.image));
    zero_without_winner(argmax, pooled, rig_.stream());
    return pool_backward(forward, pooled, gradient);
  }

  void try_forward(Convolution c, const View& bias, const Steps& pooling, const View& result) {
    // Bias and ReLU commute with max pooling, and cost a quarter after it.
    Steps unfused = pooling;
    unfused.push_back(add_bias(bias, result));
    unfused.push_back(relu(result, result));
    try_engines(c, {}, unfused, "unfused ");
    c.fused_bias = bias;
    try_engines(c, {}, pooling, "fused ");
  }

  void try_engines(const Convolution& c, const Steps& before, const Steps& after,
                   const std::string& how) {
    attempt([&] {
      for (const Entry& engine : cudnn::engines(rig_.device(), cudnn_.handle, c)) {
        Steps steps = before;
        steps.push_back(engine.enqueue);
        steps.insert(steps.end(), after.begin(), after.end());
        try_chain(steps, how + engine.detail);
      }
    });
  }

  void try_chain(const Steps& steps, const std::string& how) {
    const Enqueue chain = [steps, owner = arrays_] {
      for (const Enqueue& step : steps) step();
    };
    attempt([&] {
      const double seconds = rig_.rough_seconds(chain);
      if (seconds >= best_seconds) return;
      fill(result_, kReals, 0, rig_.stream());  // Over what the last chain left.
      chain();
      require_close(rig_, result_, expected_, peer_tolerance(precision_));
      best = {chain, bytes_, (channels_last_ ? "nhwc " : "nchw ") + how};
      best_seconds = seconds;
    });
  }

  void attempt(const Enqueue& step) {
    try {
      step();
    } catch (const Error& error) {
      if (failure.empty()) failure = error.what();
      rig_.wait();  // Throws if the context is lost.
      cudaGetLastError();
    }
  }

  const Rig& rig_;
  const Library& cudnn_;
  Precision precision_;
  bool channels_last_;
  std::shared_ptr<Arrays> arrays_ = std::make_shared<Arrays>(rig_);
  View result_, expected_;
  double bytes_ = 0;
};

}  // namespace

std::optional<std::string> cudnn_obstacle(const Rig& rig) {
  if (rig.simulated()) return "the simulator does not replace it";
  if (dlopen("libcudnn.so.9", RTLD_LAZY) == nullptr) return dlerror();
  return std::nullopt;
}

Entry cudnn_peer(const Rig& rig, Precision precision, const CudnnWork& work) {
  std::vector<Search> searches;
  for (const bool channels_last : {false, true}) {
    Search& search = searches.emplace_back(rig, precision, channels_last);
    try {
      std::visit(search, work);
    } catch (const Error& error) {
      search.failure = error.what();
      rig.wait();
    }
  }
  Entry best = std::ranges::min_element(searches, {}, &Search::best_seconds)->best;
  require<Error>(best.enqueue != nullptr, "nchw: {}; nhwc: {}", searches[0].failure,
                 searches[1].failure);
  // What failed might have been faster, so the reader should know.
  for (const Search& search : searches) {
    if (!search.failure.empty()) best.detail += "; passed over: " + search.failure.substr(0, 160);
  }
  return best;
}

}  // namespace flashcnn::bench
