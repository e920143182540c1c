// The options that name ports and say how they are driven.
#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/io/ports/backend.hpp"

namespace mrc::cli {

/// Every --interface. Throws InputError if one is not on this host, or is given twice.
std::vector<std::string> interface_options(const Arguments& arguments);
/// The tag that --vlan asks for. Throws InputError.
std::optional<wire::VlanTag> vlan_given(const Arguments& arguments);

/// Adds --backend and --eal to a command's options.
std::vector<Option> with_backend(std::vector<Option> options);
/// Throws InputError.
ports::Backend backend_given(const Arguments& arguments);
/// The words that ask for it again.
std::vector<std::string> words_for(const ports::Backend& backend);

}  // namespace mrc::cli
