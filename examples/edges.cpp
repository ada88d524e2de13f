// An image through two layers of fixed edge filters, stage by stage; then the same network trained.
#include <algorithm>
#include <array>

#include "example.hpp"

using namespace flashcnn;
using namespace example;

namespace {

// clang-format off
constexpr std::array<float, 18> kEdges = {
    -1, -1, -1,   0, 0, 0,   1, 1, 1,   // Horizontal: dark above light.
    -1,  0,  1,  -1, 0, 1,  -1, 0, 1};  // Vertical: dark to the left of light.
// Two filters of 2x3x3. Each adds up one kind of edge along its own direction, less the other kind.
constexpr std::array<float, 36> kLines = {
    0, 0, 0,  1,  1, 1,  0, 0, 0,    0, 0, 0,  0, -1, 0,  0, 0, 0,
    0, 0, 0,  0, -1, 0,  0, 0, 0,    0, 1, 0,  0,  1, 0,  0, 1, 0};
// clang-format on

// Shows every stage, and returns the model's accuracy.
double inspect(Trainer& trainer, const Samples& test) {
  const Checkpoint now = trainer.checkpoint();
  show("The first filters", now.weights, {2, 3, 3});
  const auto stages = trace(now.model, now.weights, test.input(0), trainer.placement().device);
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Layer& layer = now.model.layers()[i];
    if (layer.output.rows > 1) show(to_string(layer), stages[i], layer.output);
  }
  print("the dense layer's scores", stages.back());
  return trainer.test_scores().accuracy(test);
}

}  // namespace

void example::run(const Arguments& arguments) {
  const Dataset data = downsample(load_dataset(arguments.data));
  const Model model(
      "conv(2,3,pad=1,bias=0) relu conv(2,3,pad=1,bias=0) relu maxpool(2) flatten dense(" +
          std::to_string(data.classes()) + ")",
      data.train.shape());
  Trainer trainer(model, data,
                  {.epochs = 3, .batch = 64, .learning_rate = 0.02, .schedule = Schedule::triangle},
                  arguments.execution);

  // The dense layer keeps its random initial weights, so until it is trained it can only guess.
  std::vector<float> weights = trainer.checkpoint().weights;
  std::ranges::copy(kLines, std::ranges::copy(kEdges, weights.begin()).out);
  trainer.restart(weights);
  show("A test image", data.test.slice(0, 1));
  std::printf("accuracy before training: %.2f%%\n\n", 100 * inspect(trainer, data.test));

  trainer.fit();
  std::printf("accuracy after training: %.2f%%\n", 100 * inspect(trainer, data.test));
  std::printf("loss per epoch:");
  for (const EpochRecord& epoch : trainer.history()) std::printf(" %.4f", epoch.training.loss);
  std::puts("");
}
