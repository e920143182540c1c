// What `mrc generate` and `mrc replay` share: their pace, their limit and their summary.
#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/tools/traffic/pace.hpp"
#include "harness/tools/traffic/sender.hpp"

namespace mrc::cli {

/// Adds --mbps, --pps and --seconds to a command's options.
std::vector<Option> with_pace(std::vector<Option> options);
/// These two throw InputError.
std::optional<traffic::Pace> pace_given(const Arguments& arguments);
std::optional<Duration> limit_given(const Arguments& arguments);

/// Prints the totals and `counts`, an object of numbers, and returns the exit code.
int report_totals(const Arguments& arguments, const traffic::Totals& totals, const report::Json& counts);

}  // namespace mrc::cli
