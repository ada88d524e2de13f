#include "host/train/job.hpp"

#include "host/core/held_out.hpp"
#include "host/core/require.hpp"
#include "host/core/validate.hpp"
#include "host/train/predictor.hpp"

namespace flashcnn {

Workload training_workload(const Model& model, const Dataset& data, const Recipe& recipe) {
  validate(recipe);
  require(!data.train.empty(), "there are no training samples");
  require(model.parameter_count() > 0, "the model has no weights to train");
  for (const Samples& samples : {data.train, data.test}) {
    require_input_fits(model, samples);
    require_truth_fits(model.outputs(), samples);
  }
  int samples = data.train.count();
  if (recipe.validation > 0) samples -= held_out_count(samples, recipe.validation);
  Workload workload{model, StepSchedule{recipe, samples}, data.train.labels().empty()};
  validate(workload.loss());
  return workload;
}

Job::Job(const Model& model, Dataset data, const Recipe& recipe)
    : workload(training_workload(model, data, recipe)),
      training(std::move(data.train)),
      test(std::move(data.test)) {
  // Not the run's seed: runs that are compared are then judged on the same samples.
  constexpr std::uint64_t kSplitSeed = 1;
  if (recipe.validation == 0) return;
  std::tie(training, validation) = std::move(training).split(recipe.validation, kSplitSeed);
}

}  // namespace flashcnn
