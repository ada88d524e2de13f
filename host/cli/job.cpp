#include "host/cli/job.hpp"

#include <algorithm>

#include "host/core/require.hpp"
#include "host/io/data/image_hashes.hpp"

namespace flashcnn::cli {
namespace {

// In a model with more outputs than the data has classes, label 7 is output 7, as in PyTorch.
void number_classes_by_output(Dataset& data, int outputs) {
  if (outputs <= data.classes() || outputs > limits::kClasses) return;
  std::vector<std::string> numbers(outputs);
  for (int i = 0; i < outputs; ++i) numbers[i] = std::to_string(i);
  const bool all_fit = std::ranges::all_of(data.class_names, [&](const std::string& name) {
    const auto number = std::strtoul(name.c_str(), nullptr, 10);
    return number < numbers.size() && numbers[number] == name;
  });
  if (all_fit) adopt_classes(data, std::move(numbers));
}

// A preset cannot even be built for one class. A layer list may be under test on a few images.
void check_class_count(Console& console, const Dataset& data, bool is_preset) {
  const auto labels = data.train.labels();
  if (std::ranges::count(labels, labels.front()) < std::ssize(labels)) return;
  const std::string message = fmt::format(
      "all {} training images are of one class, '{}', so there is nothing to tell apart",
      labels.size(), data.class_names[labels.front()]);
  if (is_preset && data.classes() < 2) throw DataError(message);
  console.log_info("warning: {}", message);
}

template <class T>
std::string format_value(T value) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else {
    return fmt::to_string(value);
  }
}

std::string describe(const Recipe& recipe) {
  std::string text =
      fmt::format("{} epoch{}, batch {}, {} loss, {} at {}, {} schedule", recipe.epochs,
                  recipe.epochs == 1 ? "" : "s", recipe.batch, name_of(recipe.loss),
                  name_of(recipe.optimizer), recipe.learning_rate, name_of(recipe.schedule));
  const auto append_if_nonzero = [&](std::string_view name, double value) {
    if (value != 0) text += fmt::format(", {} {}", name, value);
  };
  if (recipe.optimizer == Optimizer::sgd) append_if_nonzero("momentum", recipe.momentum);
  append_if_nonzero("weight decay", recipe.weight_decay);
  append_if_nonzero("label smoothing", recipe.label_smoothing);
  append_if_nonzero("shift", recipe.shift);
  append_if_nonzero("validation", recipe.validation);
  return fmt::format("{}, seed {}", text, recipe.seed);
}

}  // namespace

template <class T>
Flag JobFlags::make_recipe_flag(const std::string& name, T Recipe::* member, std::string_view help,
                                std::string alias) {
  return {name, value_name<T>(), fmt::format("{} [{}]", help, format_value(Recipe{}.*member)),
          [this, name, member](const std::string& text) {
            changes_[name] = [member, value = parse<T>(text)](Recipe& recipe) {
              recipe.*member = value;
            };
          },
          std::move(alias)};
}

Flags JobFlags::flags() {
  std::vector<std::string_view> preset_names;
  for (const Preset& preset : presets()) preset_names.push_back(preset.name);
  Flag init =
      make_recipe_flag("--init", &Recipe::init, "Weight initialisation, or a safetensors file");
  init.value_name = "FILE|" + init.value_name;
  init.set = [this, by_name = init.set](const std::string& text) {
    const bool is_name = text.empty() || std::ranges::count(kNames<Init>, text) > 0;
    weights_file_ = is_name ? "" : text;
    if (is_name) by_name(text);
  };
  return {
      text_flag("--model", "M",
                fmt::format("A layer list or a preset: {} (default: {})",
                            fmt::join(preset_names, ", "), kDefaultPreset),
                model_),
      text_flag("--data", "D", "A file, a directory, mnist (the default) or fashion-mnist", data_),
      load_flags_.label_column(),
      load_flags_.shape(),
      {"--limit", "N", "Train on N images only",
       [this](const std::string& text) { limit_ = parse_positive(text); }},
      make_recipe_flag("--epochs", &Recipe::epochs, "Passes over the training images"),
      make_recipe_flag("--batch", &Recipe::batch, "Batch size", "--batch-size"),
      make_recipe_flag("--optimizer", &Recipe::optimizer, "The optimizer, as in torch.optim"),
      make_recipe_flag("--lr", &Recipe::learning_rate, "Peak learning rate", "--learning-rate"),
      make_recipe_flag("--momentum", &Recipe::momentum, "Momentum of sgd"),
      make_recipe_flag("--beta1", &Recipe::beta1, "First-moment decay of adam and adamw"),
      make_recipe_flag("--beta2", &Recipe::beta2, "Second-moment decay of adam and adamw"),
      make_recipe_flag("--epsilon", &Recipe::epsilon, "Denominator term of adam and adamw",
                       "--eps"),
      make_recipe_flag("--weight-decay", &Recipe::weight_decay,
                       "L2 penalty; for adamw, decoupled and 0.01 by default"),
      make_recipe_flag("--schedule", &Recipe::schedule, "Learning-rate schedule, applied per step"),
      make_recipe_flag("--warmup", &Recipe::warmup,
                       "Fraction of the steps in which triangle rises"),
      make_recipe_flag("--loss", &Recipe::loss,
                       "cross_entropy, binary cross-entropy or squared error"),
      make_recipe_flag("--label-smoothing", &Recipe::label_smoothing,
                       "Label smoothing, from 0 to 1"),
      make_recipe_flag("--shift", &Recipe::shift, "Augmentation: random shifts of up to N pixels"),
      make_recipe_flag("--validation", &Recipe::validation,
                       "Fraction of the training images to validate on"),
      make_recipe_flag("--seed", &Recipe::seed,
                       "Seeds initialisation, shuffling, augmentation and dropout"),
      {"--no-shuffle", "", "Do not shuffle the training images",
       [this](const std::string&) {
         changes_["--no-shuffle"] = [](Recipe& recipe) { recipe.shuffle = false; };
       }},
      init,
  };
}

std::string JobFlags::get_help_footer() {
  return R"(Defaults in brackets apply to a layer list; a preset has its own. With fewer than
50,000 training images, and without --epochs or --batch, a run gets more epochs.

Layers, separated by spaces. Input sizes are inferred, and a size is 3 or 3x5:
  conv(filters, kernel_size, stride=1, padding=0, bias=1)
  maxpool(kernel_size, stride=kernel_size, padding=0, ceil_mode=0), likewise avgpool
  dense(units, bias=1), also spelt linear
  dropout(p)  relu  sigmoid  tanh  flatten
The last layer outputs the logits. 'flashcnn info' lists the layers of each preset.

Examples:
  flashcnn train --out digits.safetensors
  flashcnn train --data images/ --epochs 10 --batch-size 64 --lr 0.003 \
    --model 'conv(32,3,padding=1) relu maxpool(2) flatten linear(10)')";
}

Dataset JobFlags::load(Console& console, const JobContext& context) const {
  const DataSource format_1_source;
  LoadOptions options = load_flags_.options(console);
  options.limit = limit_.value_or(0);
  options.records_training_images = context.is_saved;
  if (context.uses_format_1) options.resumed_source = &format_1_source;
  std::string location = data_.empty() ? "mnist" : data_;
  if (const Checkpoint* resumed = context.resumed) {
    const DataSource& source = resumed->source;
    location = get_data_location(data_, *resumed);
    options.resumed_source = &source;
    if (!source.held_out) options.hold_out = 0;
    options.limit = limit_.value_or(source.limit);
    options.shape = options.shape.value_or(resumed->model.input());
    if (options.label_column.empty()) options.label_column = source.label_column;
  }
  Dataset data = load_dataset(location, options);
  if (data.train.labels().empty()) {
    throw DataError(fmt::format(
        "{}: its {} images of {} have no labels, so only 'flashcnn predict' can use them", location,
        data.train.count(), to_string(data.train.shape())));
  }
  return data;
}

Recipe JobFlags::apply_flags(Recipe recipe) const {
  for (const auto& [flag, change] : changes_) change(recipe);
  validate(recipe);
  return recipe;
}

// A momentum or a warm-up of 0 is what the other optimizers and schedules do.
void JobFlags::reject_ineffective_flags(const Recipe& recipe, const Checkpoint* resumed) const {
  const auto require_effect = [&](const std::string& flag, bool has_effect,
                                  std::string_view other_flag, std::string_view actual,
                                  std::string_view expected) {
    require(has_effect || !changes_.contains(flag),
            "{} has no effect with {} {}; give {} {}, or omit it", flag, other_flag, actual,
            other_flag, expected);
  };
  const bool is_sgd = recipe.optimizer == Optimizer::sgd;
  require_effect("--momentum", is_sgd || recipe.momentum == 0, "--optimizer",
                 name_of(recipe.optimizer), "sgd");
  for (const char* flag : {"--beta1", "--beta2", "--epsilon"}) {
    require_effect(flag, !is_sgd, "--optimizer", "sgd", "adam");
  }
  require_effect("--warmup", recipe.schedule == Schedule::triangle || recipe.warmup == 0,
                 "--schedule", name_of(recipe.schedule), "triangle");
  require(resumed == nullptr || (weights_file_.empty() && recipe.init == resumed->recipe.init),
          "--init has no effect with --resume, which continues from the checkpoint's weights; omit "
          "one");
}

Job JobFlags::prepare(Console& console, const JobContext& context) const {
  constexpr double kAdamWWeightDecay = 0.01;  // As in torch.optim.AdamW.
  const Checkpoint* resumed = context.resumed;
  const std::string layers = !model_.empty()      ? model_
                             : resumed != nullptr ? to_string(resumed->model)
                                                  : std::string(kDefaultPreset);
  Recipe defaults = resumed != nullptr ? resumed->recipe : recipe_for(layers);
  const Recipe given = apply_flags(defaults);
  if (!context.uses_format_1) reject_ineffective_flags(given, resumed);

  Dataset data = load(console, context);
  if (resumed == nullptr && !context.uses_format_1) {
    if (given.optimizer == Optimizer::adamw && defaults.weight_decay == 0)
      defaults.weight_decay = kAdamWWeightDecay;
    if (!changes_.contains("--epochs") && !changes_.contains("--batch")) {
      defaults = scale_recipe(defaults, data.train.count());
    }
  }
  const Recipe recipe = apply_flags(defaults);
  check_class_count(console, data, std::ranges::count(presets(), layers, &Preset::name) > 0);
  Job job{Model(layers, data.train.shape(), data.classes()), std::move(data), recipe};
  if (resumed != nullptr) {
    if (!resumed->class_names.empty()) adopt_classes(job.data, resumed->class_names);
    io::inherit_image_hashes(job.data, resumed->source.image_hashes);
    return job;
  }
  number_classes_by_output(job.data, job.model.outputs());
  if (weights_file_.empty()) return job;
  job.initial_weights = load_weights(job.model, weights_file_);
  if (!is_checkpoint(weights_file_)) return job;
  const DataSource source = load_checkpoint(weights_file_, CheckpointParts::without_state).source;
  if (const int seen_count = io::inherit_image_hashes(job.data, source.image_hashes)) {
    console.log_info("warning: {} of the {} test images are training images of {}", seen_count,
                     job.data.test.count(), weights_file_);
  }
  return job;
}

void summarise(Console& console, const Job& job) {
  const Dataset& data = job.data;
  console.log_info("data: {}, {} training and {} test images of {}, {} classes",
                   data.source.location, format_count(data.train.count()),
                   format_count(data.test.count()), to_string(data.train.shape()), data.classes());
  console.log_info("model: {} parameters", format_count(job.model.parameter_count()));
  for (int index = 0; const Layer& layer : job.model.layers()) {
    const int parameters = layer.parameter_count();
    console.log_info("  {:>2}  {:<24} {:>10}{}", index++, to_string(layer),
                     layer.output.extent() == Extent{1, 1} ? fmt::to_string(layer.output.channels)
                                                           : to_string(layer.output),
                     parameters == 0 ? "" : fmt::format(" {:>11}", format_count(parameters)));
  }
  console.log_info("recipe: {}", describe(job.recipe));
}

}  // namespace flashcnn::cli
