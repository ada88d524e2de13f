// The engines of every back end, as a test's parameter.
#pragma once

#include <gtest/gtest.h>

#include <flashcnn/names.hpp>

namespace flashcnn::testing {

struct Target {
  Backend backend;
  EngineKind engine;

  [[nodiscard]] Execution execution() const { return {Device::named(name_of(backend)), engine}; }
};

inline std::ostream& operator<<(std::ostream& out, const Target& target) {
  return out << name_of(target.backend) << "_" << name_of(target.engine);
}

// For 8x8 images. One model for all these tests is one run-time compilation.
inline constexpr const char* kTinyModel = "conv(4,3) relu maxpool(2) flatten dropout(0.2) dense(3)";

}  // namespace flashcnn::testing

#define FLASHCNN_TEST_ON_EVERY_TARGET(Suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(Host, Suite,                                                       \
                           ::testing::Values(Target{Backend::reference, EngineKind::layered}, \
                                             Target{Backend::cpu, EngineKind::layered},       \
                                             Target{Backend::cpu, EngineKind::fused}),        \
                           ::testing::PrintToStringParamName());                              \
  INSTANTIATE_TEST_SUITE_P(Cuda, Suite,                                                       \
                           ::testing::Values(Target{Backend::cuda, EngineKind::layered},      \
                                             Target{Backend::cuda, EngineKind::fused}),       \
                           ::testing::PrintToStringParamName())
