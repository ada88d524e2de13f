// The flags that define a training job, and the job that they resolve to.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/cli/load_flags.hpp"

namespace flashcnn::cli {

struct Job {
  Model model;
  Dataset data;
  Recipe recipe;
  std::vector<float> initial_weights{};  // Empty unless they come from a file.
};

struct JobContext {
  const Checkpoint* resumed = nullptr;
  bool is_saved = false;       // Whether the run will write a checkpoint.
  bool uses_format_1 = false;  // Whether it continues a sweep file of format 1.
};

class JobFlags {
 public:
  Flags flags();
  static std::string get_help_footer();

  // Loads the data. Defaults come from the resumed run, or else from the preset.
  Job prepare(Console& console, const JobContext& context) const;

  // Each is empty unless its flag was given.
  [[nodiscard]] const std::string& get_data() const { return data_; }
  [[nodiscard]] const std::string& get_weights_file() const { return weights_file_; }

 private:
  template <class T>
  Flag make_recipe_flag(const std::string& name, T Recipe::* member, std::string_view help,
                        std::string alias = {});
  [[nodiscard]] Dataset load(Console& console, const JobContext& context) const;
  [[nodiscard]] Recipe apply_flags(Recipe recipe) const;
  void reject_ineffective_flags(const Recipe& recipe, const Checkpoint* resumed) const;

  std::string model_, data_, weights_file_;
  std::optional<int> limit_;
  LoadFlags load_flags_;
  std::map<std::string, std::function<void(Recipe&)>> changes_;  // By flag.
};

// Logs the data, the layers and the recipe.
void summarise(Console& console, const Job& job);

}  // namespace flashcnn::cli
