// Whether the device's DSCPs are the profile's (Table 7-7). No value is standard, so one that the device uses
// consistently shows a mistake in the profile as well as a defect. Private to this folder.
#pragma once

#include "conformance/tester/bench.hpp"
#include "harness/testbed/rig_checks.hpp"
#include "harness/tools/run/doubts.hpp"

namespace mrc::runner {

/// What the device does with a small write that has this DSCP.
struct DscpEffect {
  bool is_placed = false;
  std::optional<wire::NackReason> nack;
};
std::map<Dscp, DscpEffect> try_dscps(tester::Bench& bench, const std::set<Dscp>& dscps);

/// Looks for other trim marks if the profile's are not taken for such. Both may throw tester::Stop.
void check_trim_marks(tester::Bench& bench, RigChecks& checks, Doubts& doubts);
/// Judges the DSCPs of all that the device has sent so far, and of a few more writes.
void check_classes(tester::Bench& bench, RigChecks& checks, Doubts& doubts);

}  // namespace mrc::runner
