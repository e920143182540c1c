// The last step of the commands whose result is a site of its own.
#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/report/site/site.hpp"

namespace mrc::cli {

/// Prints the result, whose JSON is `json`, and with --out writes it, its `files` and its pages. `entries`
/// are what the command may put at the top of that folder besides. Returns the exit code.
int publish_result(const Arguments& arguments, const std::string& json, const site::Files& files,
                   std::vector<std::string> entries);

}  // namespace mrc::cli
