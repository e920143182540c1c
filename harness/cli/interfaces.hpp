// The option --interface.
#pragma once

#include "harness/cli/arguments.hpp"

namespace mrc::cli {

/// Throws InputError unless they are distinct interfaces of this host.
std::vector<std::string> interface_options(const Arguments& arguments);

}  // namespace mrc::cli
