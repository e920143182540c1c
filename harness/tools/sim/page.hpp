// What `mrc sim` shows (docs/scenarios.md). The simulator is reference/fabric.
#pragma once

#include "harness/report/document.hpp"
#include "harness/report/simulation/outcome.hpp"

namespace mrc::simulation {

report::Document page(const Outcome& outcome);
report::Document summary(const Outcome& outcome);

}  // namespace mrc::simulation
