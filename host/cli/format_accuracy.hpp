// The accuracy as train, eval and report print it.
#pragma once

#include <string>

#include <flashcnn/network.hpp>

namespace flashcnn::cli {

// "accuracy 97.00%", with the balanced accuracy if the classes are imbalanced.
std::string format_accuracy(const Evaluation& evaluation);

}  // namespace flashcnn::cli
