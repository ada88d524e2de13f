#include <fmt/format.h>

#include <flashcnn/model.hpp>

namespace flashcnn {

std::vector<Parameter> Model::parameters() const {
  std::vector<Parameter> parameters;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    const Layer& layer = layers_[i];
    if (!layer.has_weights()) continue;
    std::vector dimensions{layer.output.channels, layer.input.channels};
    if (layer.kind == LayerKind::conv) {
      dimensions.insert(dimensions.end(), {layer.window.rows, layer.window.columns});
    }
    parameters.push_back(
        {fmt::format("{}.weight", i), dimensions, layer.offset, layer.weight_count()});
    if (layer.bias) {
      parameters.push_back({fmt::format("{}.bias", i),
                            {layer.bias_count()},
                            layer.bias_offset(),
                            layer.bias_count()});
    }
  }
  return parameters;
}

}  // namespace flashcnn
