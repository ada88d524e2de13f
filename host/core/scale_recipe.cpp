#include <algorithm>
#include <cstdint>

#include <flashcnn/model.hpp>

#include "host/core/require.hpp"

namespace flashcnn {

Recipe scale_recipe(Recipe recipe, int sample_count) {
  constexpr std::int64_t kFullSampleCount = 50'000;  // MNIST without a validation split.
  constexpr int kMinStepsPerEpoch = 8;
  constexpr int kMinBatch = 32;
  constexpr int kMaxEpochs = 100;
  validate(recipe);
  require(sample_count > 0, "sample_count must be positive, not {}", sample_count);

  if (sample_count >= kFullSampleCount) return recipe;

  // The run sees as many images as it would of MNIST, and so takes about as long.
  const std::int64_t epochs = (recipe.epochs * kFullSampleCount + sample_count - 1) / sample_count;
  recipe.epochs =
      static_cast<int>(std::min<std::int64_t>(epochs, std::max(kMaxEpochs, recipe.epochs)));
  recipe.batch = std::min(recipe.batch, std::max(sample_count / kMinStepsPerEpoch, kMinBatch));
  return recipe;
}

}  // namespace flashcnn
