// The suite's test of itself: every mutant must be caught, and nothing legal may fail.
#pragma once

#include "harness/runner/results.hpp"

namespace mrc::runner {

struct Trial {
  /// The cases in which the mutant's own requirement failed or warned. Empty for a variant.
  std::vector<std::string_view> caught_by;
  /// Requirements that the device keeps, and that got FAIL, WARN or ERROR anyway.
  std::vector<RequirementId> false_failures;
};

/// Each runs the whole suite in virtual time. Throws bench::Interrupted.
Trial try_mutant(const devices::Mutant& mutant, Seed seed);
Trial try_variant(const devices::Variant& variant, Seed seed);

}  // namespace mrc::runner
