// The first layer's weights, and each layer's activations for one image.
#include <algorithm>

#include "common/portable.hpp"
#include "host/core/finite.hpp"
#include "host/core/require.hpp"
#include "host/io/report/inline_images.hpp"
#include "host/io/report/sections.hpp"

namespace flashcnn::report {
namespace {

constexpr int kMaxFilters = 64;
constexpr int kMaxFilterChannels = 3;
constexpr int kMaxMaps = 32;
constexpr int kMapsPerPage = 512;  // A deep model shows fewer per layer.
constexpr int kStripColumns = 64;
constexpr int kStripRows = 32;
constexpr int kMaxProbabilities = 10;

std::string only_first(int shown, int all, std::string_view things) {
  return shown == all ? ""
                      : fmt::format(" The first {} of {} {} are shown.", grouped(shown),
                                    grouped(all), things);
}

// A dense layer's weights are laid out like the image that was flattened for it.
ImageShape filter_shape(const Model& model, const Layer& layer) {
  if (layer.kind == LayerKind::conv)
    return {layer.input.channels, layer.window.rows, layer.window.columns};
  const auto flatten = std::ranges::find(model.layers(), LayerKind::flatten, &Layer::kind);
  const bool from_image = flatten != model.layers().end() && flatten->input.extent().area() > 1;
  return from_image ? flatten->input : ImageShape{1, 1, layer.fan_in()};
}

Html maps(std::span<const float> values, Extent extent, int count, float limit) {
  Html images;
  for (int channel = 0; channel < count; ++channel) {
    images += heat_map(values.subspan(channel * extent.area()), extent, limit,
                       fmt::format("channel {}", channel));
  }
  return images;
}

// A vector, in rows like text.
Html strip(std::span<const float> values, float limit) {
  const int size = static_cast<int>(values.size());
  const int columns = std::min(size, kStripColumns);
  const Extent extent{ceil_div(size, columns), columns};
  std::vector<float> cells(values.begin(), values.end());
  cells.resize(extent.area());
  return Html("<div class='strip' style='--columns:{}'>{}</div>", columns,
              heat_map(cells, extent, limit, counted(size, "number")));
}

std::string_view purpose(LayerKind kind) {
  switch (kind) {
    case LayerKind::conv:
      return "Each filter slides over its input and scores every position.";
    case LayerKind::maxpool:
      return "Each window keeps its largest value.";
    case LayerKind::avgpool:
      return "Each window keeps its mean.";
    case LayerKind::dense:
      return "Each unit weighs all the inputs.";
    case LayerKind::dropout:
      return "Acts only in training.";
    case LayerKind::relu:
      return "What is below zero becomes zero.";
    case LayerKind::sigmoid:
      return "Squeezes each value between 0 and 1.";
    case LayerKind::tanh:
      return "Squeezes each value between −1 and 1.";
    case LayerKind::flatten:
      return "The same numbers, as one list.";
  }
  return {};
}

Html stage(std::string_view name, ImageShape shape, std::string_view remark,
           const Html& decoded_image) {
  return Html("<li><div><code>{}</code> <small>{}</small><p>{}</p></div>{}</li>\n", name,
              dimensions(shape), remark, decoded_image);
}

Html layer_stage(const Layer& layer, std::span<const float> output, int max_maps) {
  const ImageShape shape = layer.output;
  const bool is_vector = shape.extent().area() == 1;
  const int shown = std::min(shape.channels, is_vector ? kStripRows * kStripColumns : max_maps);
  output = output.first(static_cast<std::size_t>(shown) * shape.extent().area());
  const float limit = heat_limit(output);
  const Html decoded_image =
      is_vector ? strip(output, limit)
                : Html("<div class='maps'>{}</div>", maps(output, shape.extent(), shown, limit));
  return stage(to_string(layer), shape,
               std::string(purpose(layer.kind)) +
                   only_first(shown, shape.channels, is_vector ? "numbers" : "maps"),
               Html("<div>{}{}</div>", decoded_image, heat_legend(limit)));
}

Html prediction_stage(const Scores& scores, const Samples& image,
                      std::span<const std::string> names) {
  const std::vector<float> probabilities = scores.probabilities(0);
  const int true_class = image.labels().empty() ? -1 : image.labels().front();
  Html items;
  for (const int label : scores.ranking(0, kMaxProbabilities)) {
    items += Html("<li class='{}'><b>{}</b><span>{}</span><i style='--share:{:.3f}'></i></li>",
                  true_class < 0        ? "training"
                  : label == true_class ? "right"
                                        : "wrong",
                  names[label], percent(probabilities[label]), probabilities[label]);
  }
  std::string remark = fmt::format("The model says {}.", names[scores.label(0)]);
  if (true_class >= 0) remark += fmt::format(" The label is {}.", names[true_class]);
  return stage("probabilities", {static_cast<int>(names.size())}, remark,
               Html("<ol class='bars'>{}</ol>", items));
}

}  // namespace

Html weights_section(const ReportInputs& inputs) {
  const Model& model = inputs.checkpoint.model;
  const auto layer = std::ranges::find_if(model.layers(), &Layer::has_weights);
  if (layer == model.layers().end())
    return section("weights", "Weights", "The model has none.", {});
  const bool per_class = layer->parameter_count() == model.parameter_count() &&
                         layer->output.channels == model.outputs() &&
                         layer->output.extent().area() == 1;
  const ImageShape shape = filter_shape(model, *layer);
  const int filters = std::min(layer->output.channels, kMaxFilters);
  const int channels = std::min(shape.channels, kMaxFilterChannels);
  const auto weights =
      std::span(inputs.checkpoint.weights).subspan(layer->offset, filters * shape.size());
  const float limit = heat_limit(weights);

  Html figures;
  for (int filter = 0; filter < filters; ++filter) {
    // A single output is the logit of class 1.
    const std::string name =
        per_class ? inputs.class_names[model.outputs() == 1 ? 1 : filter] : grouped(filter);
    figures +=
        Html("<figure><div>{}</div><figcaption>{}</figcaption></figure>\n",
             maps(weights.subspan(filter * shape.size()), shape.extent(), channels, limit), name);
  }
  std::string lead = per_class
                         ? "Each class has a weight for every pixel. A bright pixel counts for the "
                           "class where the map is orange, and against it where it is blue."
                         : fmt::format(
                               "The weights of {}. Each filter answers most to light where it is "
                               "orange and dark where it is blue.",
                               to_string(*layer));
  if (channels > 1) lead += " Each has a map per input channel.";
  lead += only_first(filters, layer->output.channels, "filters") +
          only_first(channels, shape.channels, "channels");
  return section(
      "weights", per_class ? "What each class looks for" : "What the first layer looks for", lead,
      Html("<div class='card'><div class='filters{}' style='--channels:{}'>{}</div>{}</div>",
           per_class ? " large" : "", channels, figures, heat_legend(limit)));
}

Html activation_trace_section(const ReportInputs& inputs) {
  const Model& model = inputs.checkpoint.model;
  const bool chosen = !inputs.options.followed.empty();
  const Samples& image = chosen ? inputs.options.followed : inputs.test;
  const std::vector<float> input = image.input(0);
  const std::vector<std::vector<float>> outputs = trace(model, inputs.checkpoint.weights, input);
  require<DataError>(std::ranges::all_of(outputs, all_finite),
                     "a layer's output for the followed image is not finite");

  const std::string name = chosen ? inputs.options.followed_name : "Test image 0";
  Html stages = stage("input", model.input(), name,
                      Html("<div class='input'>{}</div>", photograph(input, model.input(), name)));
  const int max_maps = std::min(kMaxMaps, kMapsPerPage / static_cast<int>(outputs.size()));
  for (std::size_t i = 0; i < outputs.size(); ++i)
    stages += layer_stage(model.layers()[i], outputs[i], max_maps);
  stages += prediction_stage({model.outputs(), inputs.checkpoint.recipe.loss, outputs.back()},
                             image, inputs.class_names);
  return section("journey", "One image, layer by layer",
                 "What every layer makes of it. Orange is above zero and blue below.",
                 Html("<ol class='card journey'>{}</ol>", stages));
}

}  // namespace flashcnn::report
