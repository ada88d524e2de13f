#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include "host/reference/ops.hpp"

namespace flashcnn::reference {
namespace {

std::vector<double> targets_of(const LossShape& shape, const LossAndGradient& op, int sample) {
  std::vector<double> targets(shape.outputs);
  for (int i = 0; i < shape.outputs; ++i) {
    if (op.labels == nullptr) {
      targets[i] = op.targets[sample * shape.outputs + i];
    } else {
      targets[i] = op.labels[sample] == (shape.outputs == 1 ? 1 : i) ? 1 : 0;
    }
    const double smoothing = shape.label_smoothing;
    targets[i] = targets[i] * (1 - smoothing) + smoothing / std::max(shape.outputs, 2);
  }
  return targets;
}

// Both return one sample's loss and write its gradient.
double softmax_loss(std::span<const float> scores, std::span<const double> targets,
                    std::span<double> gradient) {
  const double peak = std::ranges::max(scores);
  const double mass = std::accumulate(targets.begin(), targets.end(), 0.0);
  double total = 0;
  for (const double score : scores) total += std::exp(score - peak);
  double loss = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double log_probability = scores[i] - peak - std::log(total);
    if (targets[i] != 0) loss -= targets[i] * log_probability;
    gradient[i] = mass * std::exp(log_probability) - targets[i];
  }
  return loss;
}

double elementwise_loss(Loss kind, std::span<const float> scores, std::span<const double> targets,
                        std::span<double> gradient) {
  const auto count = static_cast<double>(scores.size());
  double loss = 0;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double score = scores[i];
    if (kind == Loss::mse) {
      loss += (score - targets[i]) * (score - targets[i]);
      gradient[i] = 2 * (score - targets[i]) / count;
    } else {
      loss += std::max(score, 0.0) - score * targets[i] + std::log1p(std::exp(-std::abs(score)));
      gradient[i] = (1 / (1 + std::exp(-score)) - targets[i]) / count;
    }
  }
  return loss / count;
}

}  // namespace

void run(const LossShape& shape, const LossAndGradient& op) {
  std::vector<double> gradient(shape.outputs);
  for (int sample = 0; sample < shape.batch; ++sample) {
    const int row = sample * shape.outputs;
    const std::span scores(op.scores + row, shape.outputs);
    const std::vector<double> targets = targets_of(shape, op, sample);
    op.losses[sample] = static_cast<float>(
        shape.loss == Loss::softmax ? softmax_loss(scores, targets, gradient)
                                    : elementwise_loss(shape.loss, scores, targets, gradient));
    for (int i = 0; i < shape.outputs; ++i) {
      op.score_gradient[row + i] = static_cast<float>(gradient[i] / shape.batch);
    }
  }
}

void run(const DenseSoftmaxShape& shape, const DenseSoftmax& op) {
  run(shape.dense(), DenseForward{op.input, op.weights, op.bias, op.scores});
  run(shape.loss(), LossAndGradient{op.scores, op.labels, nullptr, op.losses, op.score_gradient});
}

}  // namespace flashcnn::reference
