// Selects a convolution's algorithms by estimated cycles, not by timing, so that runs are
// deterministic.
#pragma once

#include <memory>
#include <optional>

#include "host/cpu/conv_methods.hpp"

namespace flashcnn::cpu {

struct ConvMethods {
  std::unique_ptr<ConvForward> forward;
  std::unique_ptr<ConvBackward> backward;  // Null if there is no backward pass.
  Filters::Copies copies;
};

// The forward method depends on the convolution's shape alone.
ConvMethods fastest_methods(const Convolution& conv, const ReceptiveFields& fields,
                            std::optional<BackwardLoad> load, Arena& arena);

}  // namespace flashcnn::cpu
