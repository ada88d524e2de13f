// The one rule for a directory: each candidate is used, is named as unused, or is ambiguous.
#pragma once

#include "host/io/data/discover.hpp"
#include "host/io/data/load_context.hpp"

namespace flashcnn::io {

// The test split is empty unless the candidate's own file has one.
Splits read_candidate(const Candidate& candidate, const LoadContext& context);

// Chooses the splits among `candidates`, reads them, and names the other files of `tree`.
Splits read_candidates(std::vector<Candidate> candidates, const DirectoryTree& tree,
                       const LoadContext& context);

}  // namespace flashcnn::io
