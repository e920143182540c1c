// What `mrc run`, `mrc doctor` and a judged `mrc replay` share: a stage from the options, and the reports.
#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/report/report.hpp"
#include "harness/runner/runner.hpp"

namespace mrc::cli {

/// By --rig, or else `live`, and the backend. Throws InputError.
std::unique_ptr<runner::Stage> make_stage(const Arguments& arguments, const bench::Profile& profile,
                                          bool live);

/// Runs `cases` on the device that the options name, prints and writes the reports, and returns the exit
/// code. `how` has the command's own words and its filter.
int run_and_report(const Arguments& arguments, const std::vector<const bench::Case*>& cases,
                   report::Invocation how, const runner::RandomOptions& random = {});

}  // namespace mrc::cli
