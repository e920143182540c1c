// What `mrc doctor` says of a run that had no case.
#pragma once

#include "harness/tools/run/results.hpp"

namespace mrc::runner {

/// `own_rig` is false for private veth pairs.
std::string doctor_text(const RunResult& run, bool own_rig);
std::string doctor_json(const RunResult& run);

}  // namespace mrc::runner
