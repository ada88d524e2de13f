#include "bench/kernels/cudnn_graph.hpp"

#include <algorithm>
#include <memory>

namespace flashcnn::bench::cudnn {
namespace {

// As many as PyTorch times by default. Each one that is compiled at run time costs about a second.
constexpr std::size_t kMaxEngines = 10;
constexpr int kMaxCompiledEngines = 2;
constexpr std::int64_t kMaxWorkspaceBytes = std::int64_t{4} << 30;

using Attribute = cudnnBackendAttributeName_t;
using Integers = std::vector<std::int64_t>;

// Copies share one descriptor, which keeps alive those that it refers to.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
    FLASHCNN_CUDNN(cudnnBackendCreateDescriptor, type, &state_->raw);
  }

  [[nodiscard]] cudnnBackendDescriptor_t raw() const { return state_->raw; }

  template <class T>
  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, const T& value) {
    FLASHCNN_CUDNN(cudnnBackendSetAttribute, raw(), name, type, 1,
                   static_cast<const void*>(&value));
    return *this;
  }
  template <class T>
  Descriptor& set(Attribute name, cudnnBackendAttributeType_t type, const std::vector<T>& values) {
    FLASHCNN_CUDNN(cudnnBackendSetAttribute, raw(), name, type, std::ssize(values),
                   static_cast<const void*>(values.data()));
    return *this;
  }
  Descriptor& integers(Attribute name, const Integers& values) {
    return set(name, CUDNN_TYPE_INT64, values);
  }
  Descriptor& link(Attribute name, const std::vector<Descriptor>& others) {
    return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, keep(others));
  }
  Descriptor finalize() {
    FLASHCNN_CUDNN(cudnnBackendFinalize, raw());
    return *this;
  }

  template <class T>
  [[nodiscard]] std::vector<T> get(Attribute name, cudnnBackendAttributeType_t type,
                                   std::vector<T> values) const {
    std::int64_t count = 0;
    FLASHCNN_CUDNN(cudnnBackendGetAttribute, raw(), name, type, std::ssize(values), &count,
                   static_cast<void*>(values.data()));
    values.resize(std::min<std::size_t>(count, values.size()));
    return values;
  }
  [[nodiscard]] std::int64_t integer(Attribute name) const {
    return get(name, CUDNN_TYPE_INT64, Integers(1)).at(0);
  }
  // cuDNN fills in descriptors that the caller has made.
  [[nodiscard]] std::vector<Descriptor> linked(Attribute name, cudnnBackendDescriptorType_t type,
                                               std::int64_t most) const {
    std::vector<Descriptor> found;
    std::vector<cudnnBackendDescriptor_t> values;
    while (std::ssize(found) < most) {
      values.push_back(found.emplace_back(type).raw());
      found.back().keep({*this});
    }
    if (most > 0) values = get(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, values);
    found.erase(found.begin() + std::ssize(values), found.end());
    return found;
  }

 private:
  struct State {
    cudnnBackendDescriptor_t raw = nullptr;
    std::vector<Descriptor> kept;
    decltype(&cudnnBackendDestroyDescriptor) destroy =
        FLASHCNN_CUDNN_FUNCTION(cudnnBackendDestroyDescriptor);

    ~State() {
      if (raw != nullptr) destroy(raw);
    }
  };

  std::vector<cudnnBackendDescriptor_t> keep(const std::vector<Descriptor>& others) {
    std::vector<cudnnBackendDescriptor_t> raws;
    raws.reserve(others.size());
    for (const Descriptor& other : others) raws.push_back(state_->kept.emplace_back(other).raw());
    return raws;
  }

  std::shared_ptr<State> state_;
};

struct PassAttributes {
  cudnnBackendDescriptorType_t type;
  Attribute x, w, y, convolution, alpha, beta;
};

#define FLASHCNN_PASS(TYPE, PREFIX, X, W, Y)                                                  \
  PassAttributes {                                                                            \
    CUDNN_BACKEND_OPERATION_CONVOLUTION_##TYPE##_DESCRIPTOR, PREFIX##X, PREFIX##W, PREFIX##Y, \
        PREFIX##CONV_DESC, PREFIX##ALPHA, PREFIX##BETA                                        \
  }

// In the order of `Pass`.
constexpr std::array kPasses = {
    FLASHCNN_PASS(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_, X, W, Y),
    FLASHCNN_PASS(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_, DX, W, DY),
    FLASHCNN_PASS(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_, X, DW, DY),
};

// The operations of a convolution, and the memory of their tensors.
class Graph {
 public:
  explicit Graph(const Convolution& c) {
    if (!c.fused_bias) {
      convolve(c, stored(c.y));
      return;
    }
    const Descriptor sum = intermediate(c.y);
    const Descriptor biased = intermediate(c.y);
    convolve(c, sum);
    operations_.push_back(pointwise(CUDNN_POINTWISE_ADD, sum, biased)
                              .link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {stored(*c.fused_bias)})
                              .set(CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2, CUDNN_TYPE_FLOAT, 1.0F)
                              .finalize());
    operations_.push_back(pointwise(CUDNN_POINTWISE_RELU_FWD, biased, stored(c.y)).finalize());
  }

  [[nodiscard]] Descriptor describe(cudnnHandle_t handle) const {
    return Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
        .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations_)
        .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle)
        .finalize();
  }

  [[nodiscard]] Descriptor arguments(void* workspace) const {
    return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
        .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers_)
        .integers(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids_)
        .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
        .finalize();
  }

 private:
  Descriptor tensor(const View& view, bool is_virtual) {
    const auto [channels, rows, columns] = view.image;
    const Integers strides = view.channels_last
                                 ? Integers{view.image.size(), 1, columns * channels, channels}
                                 : Integers{view.image.size(), rows * columns, columns, 1};
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, data_type(view))
        .integers(CUDNN_ATTR_TENSOR_DIMENSIONS, {view.batch, channels, rows, columns})
        .integers(CUDNN_ATTR_TENSOR_STRIDES, strides)
        .integers(CUDNN_ATTR_TENSOR_UNIQUE_ID, {++last_id_})
        .integers(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, {32})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, is_virtual)
        .finalize();
  }

  Descriptor stored(const View& view) {
    Descriptor described = tensor(view, false);
    ids_.push_back(last_id_);
    pointers_.push_back(view.data);
    return described;
  }

  Descriptor intermediate(View like) {
    like.element = Element::fp32;
    return tensor(like, true);
  }

  void convolve(const Convolution& c, const Descriptor& y) {
    const Descriptor geometry =
        Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE,
                 CUDNN_CROSS_CORRELATION)
            .integers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2})
            .integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {c.pad.rows, c.pad.columns})
            .integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {c.pad.rows, c.pad.columns})
            .integers(CUDNN_ATTR_CONVOLUTION_DILATIONS, {1, 1})
            .integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {c.stride.rows, c.stride.columns})
            .finalize();
    const PassAttributes& pass = kPasses.at(static_cast<std::size_t>(c.pass));
    operations_.push_back(Descriptor(pass.type)
                              .link(pass.x, {stored(c.x)})
                              .link(pass.w, {stored(c.w)})
                              .link(pass.y, {y})
                              .link(pass.convolution, {geometry})
                              .set(pass.alpha, CUDNN_TYPE_FLOAT, 1.0F)
                              .set(pass.beta, CUDNN_TYPE_FLOAT, 0.0F)
                              .finalize());
  }

  static Descriptor pointwise(cudnnPointwiseMode_t mode, const Descriptor& x, const Descriptor& y) {
    const Descriptor function =
        Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
            .set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
            .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
            .finalize();
    return Descriptor(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR)
        .link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {function})
        .link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {x})
        .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {y});
  }

  std::vector<Descriptor> operations_;
  std::int64_t last_id_ = 0;
  Integers ids_;
  std::vector<void*> pointers_;
};

// Best first.
std::vector<Descriptor> configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
  const Descriptor heuristics = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                    .link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph})
                                    .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
                                    .finalize();
  std::int64_t count = 0;
  FLASHCNN_CUDNN(cudnnBackendGetAttribute, heuristics.raw(), CUDNN_ATTR_ENGINEHEUR_RESULTS,
                 CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr);
  return heuristics.linked(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                           count);
}

struct Traits {
  std::int64_t index;
  bool rounds_inputs;  // As TF32 does.
  bool compiles;
};

Traits traits_of(const Descriptor& configuration) {
  constexpr std::size_t kRoom = 32;  // A later cuDNN may have more notes than these headers.
  const Descriptor engine =
      configuration.linked(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto numerics = engine.get(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                   std::vector<cudnnBackendNumericalNote_t>(kRoom));
  const auto behaviour = engine.get(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                                    std::vector<cudnnBackendBehaviorNote_t>(kRoom));
  return {engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX),
          std::ranges::count(numerics, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0 ||
              std::ranges::count(numerics, CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) > 0,
          std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0};
}

Descriptor make_plan(cudnnHandle_t handle, const Descriptor& configuration) {
  return Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
      .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration})
      .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handle)
      .finalize();
}

Enqueue bind(const Device& device, cudnnHandle_t handle, const Graph& graph,
             const Descriptor& plan) {
  const std::int64_t bytes = plan.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
  require<OutOfMemory>(bytes <= kMaxWorkspaceBytes, "an engine wants {} bytes", bytes);
  const auto workspace = std::make_shared<const Buffer>(device, bytes);
  return [handle, plan, workspace, arguments = graph.arguments(workspace->data())] {
    FLASHCNN_CUDNN(cudnnBackendExecute, handle, plan.raw(), arguments.raw());
  };
}

}  // namespace

std::vector<Entry> engines(const Device& device, cudnnHandle_t handle,
                           const Convolution& convolution) {
  const Graph graph(convolution);
  const Descriptor described = graph.describe(handle);
  std::vector<Entry> found;
  int compiled = 0;
  std::string refusal = "the heuristics offer none";
  // Heuristics may offer what an engine then refuses, so a refusal only moves on to the next.
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const DeviceError& error) {
      refusal = error.what();
    }
  };
  const auto consider = [&](const Descriptor& configuration) {
    const Traits traits = traits_of(configuration);
    if (traits.rounds_inputs && convolution.x.element == Element::fp32) return;
    if (traits.compiles && compiled == kMaxCompiledEngines) return;
    found.push_back({.enqueue = bind(device, handle, graph, make_plan(handle, configuration)),
                     .detail = fmt::format("engine {}", traits.index)});
    compiled += traits.compiles ? 1 : 0;
  };
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    attempt([&] {
      for (const Descriptor& configuration : configurations(described, mode)) {
        if (found.size() < kMaxEngines) attempt([&] { consider(configuration); });
      }
    });
    if (!found.empty()) return found;
  }
  fail<DeviceError>("cuDNN has no engine for this: {}", refusal);
}

}  // namespace flashcnn::bench::cudnn
