#include <algorithm>
#include <array>

#include <flashcnn/model.hpp>

namespace flashcnn {
namespace {

constexpr Recipe adam_triangle(int epochs, double learning_rate) {
  return {.epochs = epochs, .learning_rate = learning_rate, .schedule = Schedule::triangle};
}

constexpr std::array kPresets = {
    // docs/recipes.md says how it was chosen.
    Preset{"sprint",
           "conv(16,7) relu maxpool(2) conv(48,4) relu maxpool(2) flatten",
           {.batch = 512,
            .label_smoothing = 0.1,
            .learning_rate = 0.02,
            .beta1 = 0.75,
            .beta2 = 0.9,
            .schedule = Schedule::triangle,
            .warmup = 0.2,
            .shift = 1,
            .init = Init::edges}},
    Preset{"logistic", "flatten", adam_triangle(5, 0.01)},
    Preset{"mlp", "flatten dense(128) relu", adam_triangle(5, 0.01)},
    Preset{"lenet5",
           "conv(6,5,pad=2) relu maxpool(2) conv(16,5) relu maxpool(2) "
           "flatten dense(120) relu dense(84) relu",
           adam_triangle(3, 0.01)},
    Preset{"keras", "conv(32,3) relu maxpool(2) conv(64,3) relu maxpool(2) flatten dropout(0.5)",
           adam_triangle(1, 0.01)},
    Preset{"pytorch",
           "conv(32,3) relu conv(64,3) relu maxpool(2) dropout(0.25) "
           "flatten dense(128) relu dropout(0.5)",
           adam_triangle(1, 0.004)},
};

}  // namespace

std::span<const Preset> presets() { return kPresets; }

Recipe recipe_for(std::string_view text) {
  const auto* preset = std::ranges::find(kPresets, text, &Preset::name);
  return preset == kPresets.end() ? Recipe{} : preset->recipe;
}

}  // namespace flashcnn
