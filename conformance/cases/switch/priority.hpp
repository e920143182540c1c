// Whether a switch sends some frames ahead of the data that fills a queue. Private to this folder.
#pragma once

#include "conformance/tester/congestion.hpp"

namespace mrc::cases {

/// Judges the plan's extras or, if it has none, the filler that is trimmed: each opcode by itself. `which`
/// follows the opcode's name in a finding.
///
/// Frames that pass a blocked data queue show only that they have another queue. Priority is seen when both
/// wait for the same link: behind a pause of the whole port, or with two inputs.
void expect_priority(tester::SwitchBench& bench, RequirementId requirement, tester::CongestionPlan plan,
                     std::string_view which);

}  // namespace mrc::cases
