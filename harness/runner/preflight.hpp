// What comes before the cases, and judges nothing: is the rig sound, and how does this device speak?
#pragma once

#include "conformance/bench/bench.hpp"
#include "harness/runner/doubts.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {

/// Asks the agent what the device is, proves that the agent, the link and the simplest exchanges work, and
/// learns the readings that the tester must use to be understood. `knowledge.profile` is given and the rest
/// is filled in, as are `checkup` and `trace`, even when it throws RigError. Returns the failures that this
/// lab cannot hold against the device.
Doubts preflight(Stage& stage, Seed seed, bench::Knowledge& knowledge, Checkup& checkup, bench::Trace& trace);

/// Throws RigError unless the device still answers on a fresh QP, on every plane.
void check_link(Stage& stage, Seed seed, const bench::Knowledge& knowledge);

/// What the path does wrong under a load like that of `trace`, as a clause. It can take seconds.
std::optional<std::string> find_path_fault(Stage& stage, Seed seed, const bench::Knowledge& knowledge,
                                           const bench::Trace& trace);

}  // namespace mrc::runner
