// A recording as a case: it is rewritten onto a fresh QP of the device, and the passive rules judge the
// answers.
#pragma once

#include "conformance/bench/case.hpp"
#include "harness/traffic/recording.hpp"

namespace mrc::traffic {

/// `recording` outlives the case.
bench::Case replay_case(const Recording& recording);

}  // namespace mrc::traffic
