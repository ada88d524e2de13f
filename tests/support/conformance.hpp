// Every variant meets every test shape that it accepts.
#pragma once

#include <ostream>
#include <string_view>
#include <vector>

#include <flashcnn/device.hpp>

namespace flashcnn::testing {

struct VariantName {
  Backend backend;
  std::string_view op, variant;
};

std::ostream& operator<<(std::ostream& out, const VariantName& name);

std::vector<VariantName> all_variants(Backend backend);

// Adds a GoogleTest failure for each mismatch. Returns how many shapes the variant accepted.
int expect_matches_reference(const Device& device, const VariantName& name);

}  // namespace flashcnn::testing
