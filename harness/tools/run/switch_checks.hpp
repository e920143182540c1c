// Whether a switch is cabled and routed as its rig says. What fails here is the rig's fault, and no verdict.
// Private to this folder.
#pragma once

#include "conformance/tester/switch_bench.hpp"
#include "harness/testbed/rig_checks.hpp"

namespace mrc::runner {

/// A small packet must get from each input to each output. Throws a Fault.
void check_routes(tester::SwitchBench& bench);

/// That, and what else the cases take for granted. Throws a Fault.
void check_switch(tester::SwitchBench& bench, RigChecks& checks);

}  // namespace mrc::runner
