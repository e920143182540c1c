// How users name the hosts and cables of a topology (docs/scenarios.md).
//
// Both functions throw an InputError whose message continues a sentence that starts with the key or option.
#pragma once

#include "reference/fabric/scenario.hpp"

namespace mrc::config {

/// "7", "0-15", "0-255/8" for every eighth, or "all".
std::vector<fabric::HostId> parse_hosts(std::string_view text, const fabric::Topology& topology);

/// "plane0/leaf1/spine2", "host7", "spine3" or "all".
fabric::Place parse_place(std::string_view text, const fabric::Topology& topology);

}  // namespace mrc::config
