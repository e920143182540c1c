// Whether the device's DSCPs are the profile's (Table 7-7). No value is standard, so one that the device uses
// consistently shows a mistake in the profile as well as a defect. Private to this folder.
#pragma once

#include "conformance/bench/bench.hpp"
#include "harness/runner/checkup.hpp"
#include "harness/runner/doubts.hpp"

namespace mrc::runner {

/// What the device does with a small write that has this DSCP.
struct DscpEffect {
  bool is_placed = false;
  std::optional<wire::NackReason> nack;
};
std::map<Dscp, DscpEffect> try_dscps(bench::Bench& bench, const std::set<Dscp>& dscps);

/// Looks for other trim marks if the profile's are not taken for such. Both may throw bench::Stop.
void check_trim_marks(bench::Bench& bench, Checkup& checkup, Doubts& doubts);
/// Judges the DSCPs of all that the device has sent so far, and of a few more writes.
void check_classes(bench::Bench& bench, Checkup& checkup, Doubts& doubts);

}  // namespace mrc::runner
