// What led up to a finding, for its ladder.
#pragma once

#include "harness/tools/run/results.hpp"

namespace mrc::runner {

/// Adds the frame at fault, those that led up to it and a few after it, and between them the posts, the
/// completions and what the tester did. `ports` are as in a `RunResult`.
void add_nearby(Finding& finding, const CaseResult& result, const std::vector<std::string>& ports);

}  // namespace mrc::runner
