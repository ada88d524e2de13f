// Training.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <flashcnn/checkpoint.hpp>
#include <flashcnn/dataset.hpp>
#include <flashcnn/device.hpp>
#include <flashcnn/model.hpp>
#include <flashcnn/network.hpp>
#include <flashcnn/recipe.hpp>

namespace flashcnn {

struct Progress {
  int epoch = 0;     ///< Counted from 1.
  Metrics so_far{};  ///< Of this epoch.
  int samples = 0;   ///< In a whole epoch.
};

/// They run on the thread that calls `fit`, and what they throw passes through it.
struct Callbacks {
  /// Called between steps, about ten times a second and before each `on_epoch`. Return false to
  /// stop. When it is called has no effect on the result.
  std::function<bool(const Progress&)> on_progress{};
  /// The trainer may be evaluated or checkpointed from here.
  std::function<void(const EpochRecord&)> on_epoch{};
};

/// One run of training. One recipe on one device, engine and thread count gives one result, bit for
/// bit. Use it from one thread at a time.
class Trainer {
 public:
  /// Takes all the memory that the run needs, moves the data to the device and draws the weights.
  /// Throws `InvalidArgument` if model, data and recipe do not fit together, and
  /// `DeviceError` if `execution` cannot be met or memory runs out. The samples are shared, not
  /// copied; but holding out a validation split copies them, unless `data` is moved in.
  Trainer(const Model& model, Dataset data, const Recipe& recipe, const Execution& execution = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Starts again from the given weights, laid out as `model.parameters()` says. Throws
  /// `InvalidArgument` if their number is wrong.
  void restart(std::span<const float> weights);
  /// Starts again as a trainer made with `recipe` would, keeping the memory and the resident data.
  /// Batch, loss, label smoothing and validation must be unchanged, or it throws `InvalidArgument`.
  void restart(const Recipe& recipe);
  /// Continues the run that made `checkpoint`, under this trainer's recipe. Throws
  /// `InvalidArgument` unless model, data, batch and optimizer are that run's.
  void resume(const Checkpoint& checkpoint);

  /// Trains until the recipe's last epoch, and returns true, or until a callback stops it; it can
  /// then be called again. Throws `Diverged`, before any further callback.
  bool fit(const Callbacks& callbacks = {});

  /// The current model on the data set's test samples. Throws `Diverged` if a score is not finite.
  Scores test_scores();
  /// The same test, in memory that does not grow with samples times outputs.
  Evaluation evaluate_test_samples();
  /// As `Network::predict`, in the precision of training.
  Scores predict(const Samples& samples);
  /// As `Network::evaluate`, in the precision of training.
  Evaluation evaluate(const Samples& labeled_samples);

  /// A copy of all that `resume` needs. Throws `Diverged` rather than return weights that are not
  /// finite.
  [[nodiscard]] Checkpoint checkpoint() const;
  /// The finished epochs. Valid until the next `fit`, `restart` or `resume`.
  [[nodiscard]] std::span<const EpochRecord> history() const;
  [[nodiscard]] const Placement& placement() const;
  /// Without those held out for validation.
  [[nodiscard]] int training_samples() const;

 private:
  struct Run;
  std::unique_ptr<Run> run_;
};

}  // namespace flashcnn
