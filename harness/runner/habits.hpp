// Provokes the readings of the open points that need no pin, for the report (docs/open-points.md).
#pragma once

#include "conformance/bench/bench.hpp"

namespace mrc::runner {

/// For the bench's current encapsulation. One that cannot be seen is left out. May throw bench::Stop.
void survey_replies(bench::Bench& bench, std::set<bench::Habit>& habits);
void survey_requests(bench::Bench& bench, std::set<bench::Habit>& habits);
void survey_srv6(bench::Bench& bench, std::set<bench::Habit>& habits);

}  // namespace mrc::runner
