// Models: a list of layers, fitted to the shape of its input.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <flashcnn/layer.hpp>
#include <flashcnn/recipe.hpp>

namespace flashcnn {

/// A weight or bias tensor within a model's flat array of parameters.
struct Parameter {
  std::string name;             ///< As in `nn.Sequential.state_dict()`: "0.weight", "0.bias".
  std::vector<int> dimensions;  ///< PyTorch's.
  int offset = 0;
  int count = 0;
};

/// An immutable list of at least one layer. It holds no weights.
class Model {
 public:
  static constexpr int kMaxLayers = 256;
  static constexpr int kMaxParameters = 1 << 28;
  static constexpr int kMaxSampleSize = 1 << 26;  ///< Numbers per sample, at any layer.

  /// `text` is a layer list, such as "conv(32,3) relu maxpool(2) flatten dense(10)", or the name of
  /// a preset, whose last layer then gets `preset_outputs` units. On images too small for it, a
  /// preset pads its convolutions and lets its pooling overhang. Throws `InvalidArgument`.
  Model(std::string_view text, ImageShape input, int preset_outputs = 10);

  [[nodiscard]] std::span<const Layer> layers() const { return layers_; }
  [[nodiscard]] ImageShape input() const { return layers_.front().input; }
  [[nodiscard]] int outputs() const { return layers_.back().output.size(); }
  [[nodiscard]] int parameter_count() const {
    return layers_.back().offset + layers_.back().parameter_count();
  }
  /// In the order of the layers, each weight before its bias, and without gaps.
  [[nodiscard]] std::vector<Parameter> parameters() const;

  bool operator==(const Model&) const = default;

 private:
  std::vector<Layer> layers_;
};

/// As a layer list spells it, without the options that have their defaults.
std::string to_string(const Layer& layer);
std::string to_string(const Model& model);
/// "1x28x28".
std::string to_string(const ImageShape& shape);

/// A named model, with the recipe that suits it.
struct Preset {
  std::string_view name;
  std::string_view body;  ///< Every layer but the last, which is a dense layer.
  Recipe recipe;
};

inline constexpr std::string_view kDefaultPreset = "sprint";

std::span<const Preset> presets();

/// The recipe of the preset named `text`; for a layer list, the default recipe.
Recipe recipe_for(std::string_view text);

/// Recipes are tuned for MNIST. Below 50,000 samples, this gives `recipe` more epochs and smaller
/// batches, so that the run has enough steps.
Recipe scale_recipe(Recipe recipe, int sample_count);

/// Throws `InvalidArgument`, naming the setting, if one is out of range.
void validate(const Recipe& recipe);

}  // namespace flashcnn
