// A sweep's results, as a table and as JSON Lines.
#pragma once

#include <span>

#include <flashcnn/statistics.hpp>

#include "host/cli/console.hpp"

namespace flashcnn::cli {

// `recipe` is any run's.
void print_run_heading(Console& console, const Recipe& recipe);
// `resumed` is whether an earlier command trained it.
void print_run(Console& console, const Recipe& recipe, const RunResult& result, bool resumed);

// `totals` go on the last setting's line, so that every line after the runs is a setting's.
void print_settings(Console& console, std::span<const SettingSummary> settings, const Json& totals);

}  // namespace flashcnn::cli
