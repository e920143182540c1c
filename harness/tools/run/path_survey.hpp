// Which kinds of frame are seen to cross a path that is no bare cable. The iCRC does not cover DSCP, ECN or
// the flow label, and a path may drop by any header. What is not seen to cross leaves a doubt. Private to
// this folder.
#pragma once

#include "conformance/tester/bench.hpp"
#include "harness/testbed/rig_checks.hpp"
#include "harness/tools/run/doubts.hpp"

namespace mrc::runner {

/// Goes through each encapsulation and plane, and so restarts the bench.
void survey_path(tester::Bench& bench, RigChecks& checks, Doubts& doubts);

}  // namespace mrc::runner
