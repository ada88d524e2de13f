// Prints layers in the syntax that model_parser.cpp reads.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <flashcnn/model.hpp>
#include <flashcnn/names.hpp>

namespace flashcnn {
namespace {

std::string format_extent(Extent extent) {
  return extent.rows == extent.columns ? fmt::format("{}", extent.rows)
                                       : fmt::format("{}x{}", extent.rows, extent.columns);
}

}  // namespace

std::string to_string(const Layer& layer) {
  const bool pools = layer.kind == LayerKind::maxpool || layer.kind == LayerKind::avgpool;
  std::vector<std::string> words;
  if (layer.has_weights()) words.push_back(fmt::format("{}", layer.output.channels));
  if (pools || layer.kind == LayerKind::conv) words.push_back(format_extent(layer.window));
  if (layer.kind == LayerKind::dropout) words.push_back(fmt::format("{}", layer.rate));
  if (layer.stride != (pools ? layer.window : Extent{1, 1})) {
    words.push_back("stride=" + format_extent(layer.stride));
  }
  if (layer.pad != Extent{0, 0}) words.push_back("pad=" + format_extent(layer.pad));
  if (layer.ceil) words.emplace_back("ceil=1");
  if (layer.has_weights() && !layer.bias) words.emplace_back("bias=0");
  if (words.empty()) return std::string(name_of(layer.kind));
  return fmt::format("{}({})", name_of(layer.kind), fmt::join(words, ","));
}

std::string to_string(const Model& model) {
  std::vector<std::string> words;
  for (const Layer& layer : model.layers()) words.push_back(to_string(layer));
  return fmt::format("{}", fmt::join(words, " "));
}

std::string to_string(const ImageShape& shape) {
  return fmt::format("{}x{}x{}", shape.channels, shape.rows, shape.columns);
}

}  // namespace flashcnn
