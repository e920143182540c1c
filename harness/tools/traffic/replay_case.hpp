// A recording as a case: it is rewritten onto a fresh QP of the device, and the passive rules judge the
// answers.
#pragma once

#include "conformance/tester/case.hpp"
#include "harness/tools/traffic/recording.hpp"

namespace mrc::traffic {

/// `recording` outlives the case.
tester::Case replay_case(const Recording& recording);

}  // namespace mrc::traffic
