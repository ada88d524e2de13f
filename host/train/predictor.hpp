#pragma once

#include <flashcnn/network.hpp>

#include "host/core/engine.hpp"
#include "host/train/resident_samples.hpp"

namespace flashcnn {

// An engine with what inference needs around it.
struct Predictor {
  Predictor(const Workload& workload, Placement chosen, Loss trained_with);

  Scores scores(const ResidentSamples& samples) const;
  // Takes any number of samples to the device, a piece at a time.
  Scores scores(const Samples& samples);
  // Both keep the scores of one chunk only.
  [[nodiscard]] Evaluation evaluate(const ResidentSamples& samples) const;
  Evaluation evaluate(const Samples& samples);

  Model model;
  Loss loss;
  Placement placement;
  std::unique_ptr<Engine> engine;
  ResidentSamples staging;
};

// Each throws `InvalidArgument`.
void require_input_fits(const Model& model, const Samples& samples);
void require_truth_fits(int outputs, const Samples& samples);
void require_weights_fit(const Model& model, std::span<const float> weights);

}  // namespace flashcnn
