#include <flashcnn/network.hpp>

#include "host/core/require.hpp"
#include "host/train/placement.hpp"
#include "host/train/predictor.hpp"

namespace flashcnn {

Network::Network(const Checkpoint& checkpoint, const Execution& execution) {
  require_weights_fit(checkpoint.model, checkpoint.weights);
  const Workload workload{checkpoint.model};
  predictor_ = std::make_unique<Predictor>(workload, place(workload, execution, false),
                                           checkpoint.recipe.loss);
  predictor_->engine->load({checkpoint.weights});
}

Network::Network(Network&&) noexcept = default;
Network& Network::operator=(Network&&) noexcept = default;
Network::~Network() = default;

Scores Network::predict(const Samples& samples) { return predictor_->scores(samples); }

Evaluation Network::evaluate(const Samples& labeled_samples) {
  return predictor_->evaluate(labeled_samples);
}

const Placement& Network::placement() const { return predictor_->placement; }

std::vector<std::vector<float>> trace(const Model& model, std::span<const float> weights,
                                      std::span<const float> input, const Device& device) {
  require_weights_fit(model, weights);
  require(std::ssize(input) == model.input().size(),
          "the input has {} numbers, but the model takes {}", input.size(),
          to_string(model.input()));
  std::vector<std::vector<float>> outputs;
  for (const Layer& layer : model.layers()) {
    const auto own = weights.subspan(layer.offset, layer.parameter_count());
    Network alone({Model(to_string(layer), layer.input), {own.begin(), own.end()}}, {device});
    outputs.push_back(
        alone.predict({layer.input, std::vector<float>(input.begin(), input.end())}).values);
    input = outputs.back();
  }
  return outputs;
}

}  // namespace flashcnn
