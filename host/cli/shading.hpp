#pragma once

#include <span>
#include <string>

#include <flashcnn/dataset.hpp>

#include "host/cli/console.hpp"

namespace flashcnn::cli {

// Prints the images side by side as shaded text, each over its caption if there are any.
void print_shaded(Console& console, const Samples& images,
                  std::span<const std::string> captions = {});

}  // namespace flashcnn::cli
