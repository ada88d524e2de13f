#include "host/core/shape_inference.hpp"

#include <flashcnn/model.hpp>

#include "host/core/require.hpp"
#include "host/core/validate.hpp"

namespace flashcnn {
namespace {

template <class Shape>
void set_output(Layer& layer, int channels, const Shape& shape) {
  validate(shape);
  layer.output = {channels, shape.output().rows, shape.output().columns};
}

}  // namespace

void infer_output_shape(Layer& layer) {
  const ImageShape input = layer.input;
  switch (layer.kind) {
    case LayerKind::conv:
      set_output(layer, layer.output.channels, layer.conv(1));
      break;
    case LayerKind::maxpool:
    case LayerKind::avgpool:
      set_output(layer, input.channels, layer.pool(1));
      break;
    case LayerKind::dense:
      require(input.extent() == Extent{1, 1}, "its input is {}; put flatten before it",
              to_string(input));
      layer.output = {layer.output.channels, 1, 1};
      validate(layer.dense(1));
      break;
    case LayerKind::flatten:
      layer.output = {input.size(), 1, 1};
      break;
    case LayerKind::dropout:
      validate(DropoutShape{.rate = layer.rate});
      [[fallthrough]];
    case LayerKind::relu:
    case LayerKind::sigmoid:
    case LayerKind::tanh:
      layer.output = input;
      break;
  }
  validate(layer.output);
  require(layer.weight_count() <= Model::kMaxParameters - layer.offset - layer.bias_count(),
          "the model exceeds the limit of {} parameters", Model::kMaxParameters);
}

}  // namespace flashcnn
