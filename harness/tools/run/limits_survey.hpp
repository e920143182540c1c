// What a device's API cannot say, or says wrongly, and the wire can: its planes, windows and trim NACKs.
#pragma once

#include "conformance/tester/bench.hpp"
#include "harness/testbed/rig_checks.hpp"

namespace mrc::runner {

/// libibverbs may show one port for all planes (11.5).
void survey_planes(tester::Bench& bench, tester::DeviceFacts& facts);
/// Leaves out the windows that the device silently rounds to a power of two, and reports any such limit.
void survey_windows(tester::Bench& bench, tester::DeviceFacts& facts, testbed::RigChecks& checks);
/// Where neither the API nor the profile tells whether the device sends them.
void survey_trim_nacks(tester::Bench& bench, tester::DeviceFacts& facts);

}  // namespace mrc::runner
