// The explorer on a switch (docs/explorer.md). A switch keeps nothing for a connection, so each frame is
// compared with what went in, less what the switch does to a plain one.
#pragma once

#include "conformance/tester/switch_bench.hpp"

namespace mrc::explorer {

/// Packets with the boundary values of their free fields, crossed in pairs, through the idle switch.
void explore_fields(tester::SwitchBench& bench);
/// Drawn packets overflow one queue until more was trimmed than it holds. It must then take as much as at
/// first.
void explore_lifetime(tester::SwitchBench& bench);

}  // namespace mrc::explorer
