// What comes before the cases, and judges nothing: is the rig sound, and how does this device speak?
#pragma once

#include "conformance/tester/bench.hpp"
#include "harness/testbed/testbed.hpp"
#include "harness/tools/run/doubts.hpp"

namespace mrc::runner {

/// Asks the agent what the device is, proves that the agent, the link and the simplest exchanges work, and
/// learns the readings that the tester must use to be understood. `facts.profile` is given and the rest
/// is filled in, as are `checks` and `trace`, even when it throws RigError. Returns the failures that this
/// lab cannot hold against the device.
Doubts preflight(Testbed& testbed, Seed seed, tester::DeviceFacts& facts, RigChecks& checks,
                 tester::Trace& trace);

/// Throws RigError unless the device still answers on a fresh QP, on every plane.
void check_link(Testbed& testbed, Seed seed, const tester::DeviceFacts& facts);

/// What the path does wrong under a load like that of `trace`, as a clause. It can take seconds.
std::optional<std::string> find_path_fault(Testbed& testbed, Seed seed, const tester::DeviceFacts& facts,
                                           const tester::Trace& trace);

}  // namespace mrc::runner
