// Failures that the path or the profile could explain as well as the device, and so are not held against it
// (docs/verdicts.md). Preflight finds them; path_survey.hpp and dscp_checks.hpp say how.
#pragma once

#include "harness/tools/run/results.hpp"

namespace mrc::runner {

inline constexpr const char* cable_directly =
    "To decide, cable the device directly, and put network.bare_cable = true in the rig";

/// Whether a violation, found in this trace, is explained.
using Explains = std::function<bool(const Finding&, const tester::Trace&)>;

struct Doubt {
  /// Names both explanations.
  std::string reason;
  /// What would decide between them.
  std::string advice;
  Explains explains;
  /// These pass by silence, which a path that drops the stimulus brings about too.
  std::vector<RequirementId> unexercised = {};
  /// If set, it is about such cases only.
  std::optional<tester::Runs> only = {};
};
using Doubts = std::vector<Doubt>;

/// Violations of these requirements, on evidence up to `strongest`.
Explains violations_of(std::vector<RequirementId> requirements, Evidence strongest = Evidence::conclusive);
/// Violations, on evidence up to `strongest`, in a case that has a well-formed packet like this.
Explains cases_with(tester::Direction direction, std::function<bool(const wire::Packet&)> is_like,
                    Evidence strongest = Evidence::circumstantial);

/// For a path that is not a bare cable: the explorer sends kinds of frames that no survey has tried.
Doubt untried_frames();

/// Turns the violations that a doubt explains into INCONCLUSIVE.
void apply_doubts(const Doubts& doubts, CaseResult& result);

}  // namespace mrc::runner
