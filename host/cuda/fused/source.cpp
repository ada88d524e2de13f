#include "host/cuda/fused/source.hpp"

#include <fmt/core.h>

#include <flashcnn/names.hpp>

namespace flashcnn::cuda::fused {
namespace {

std::string literal(Extent extent) {
  return fmt::format("{{{}, {}}}", extent.rows, extent.columns);
}

std::string literal(ImageShape shape) {
  return fmt::format("{{{}, {}, {}}}", shape.channels, shape.rows, shape.columns);
}

std::string literal(const Layer& layer) {
  return fmt::format("{{flashcnn::LayerKind::{}, {}, {}, {}, {}, {}, {}, {}, {:a}F, {}}}",
                     name_of(layer.kind), literal(layer.input), literal(layer.output),
                     literal(layer.window), literal(layer.stride), literal(layer.pad), layer.ceil,
                     layer.bias, layer.rate, layer.offset);
}

}  // namespace

std::string kernel_source(const Model& model, std::string_view name) {
  std::string layers;
  for (const Layer& layer : model.layers()) layers += fmt::format("      {},\n", literal(layer));
  return fmt::format(
      "#include \"kernels/fused/kernel.cuh\"\n"
      "struct {0}_net {{\n  static constexpr flashcnn::Layer kLayers[] = {{\n{1}  }};\n}};\n"
      "FLASHCNN_FUSED_KERNEL({0}, {0}_net)\n",
      name, layers);
}

std::string kernel_key(const Model& model) {
  return fmt::format("{} on {}", to_string(model), to_string(model.input()));
}

}  // namespace flashcnn::cuda::fused
