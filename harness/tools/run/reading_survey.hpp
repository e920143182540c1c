// Provokes the readings of the open points that need no pin, for the report (docs/open-points.md).
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::runner {

/// For the bench's current encapsulation. One that cannot be seen is left out. May throw tester::Stop.
void survey_replies(tester::Bench& bench, std::set<Reading>& readings_seen);
void survey_requests(tester::Bench& bench, std::set<Reading>& readings_seen);
void survey_srv6(tester::Bench& bench, std::set<Reading>& readings_seen);

}  // namespace mrc::runner
