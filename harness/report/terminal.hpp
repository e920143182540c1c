// A run on the terminal: a line for each case, and the summary.
#pragma once

#include "harness/report/report.hpp"

namespace mrc::report {

enum class Colour : bool { off, on };

std::string case_line(const runner::CaseResult& result, Colour colour);

/// `folder` is where the files were written, if they were.
std::string summary(const Report& report, const std::optional<std::string>& folder, Colour colour);

}  // namespace mrc::report
