// What comes before the cases, and judges nothing: is the rig sound, and how does this device speak?
#pragma once

#include "conformance/bench/bench.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {

/// Asks the agent what the device is, proves that the agent, the link and the simplest exchanges work, and
/// learns the readings that the tester must use to be understood. `knowledge.profile` is given and the rest
/// is filled in, as are `checkup` and `trace`, even when it throws RigError.
void preflight(Stage& stage, Seed seed, bench::Knowledge& knowledge, Checkup& checkup, bench::Trace& trace);

/// Throws RigError unless the device still answers on a fresh QP.
void check_link(Stage& stage, Seed seed, const bench::Knowledge& knowledge);

/// Whether the link loses even one of many thousand probes. It takes seconds.
bool is_lossy(Stage& stage, Seed seed, const bench::Knowledge& knowledge);

}  // namespace mrc::runner
