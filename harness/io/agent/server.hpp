// A software device on real interfaces, driven through the agent protocol.
#pragma once

#include "conformance/tester/agent.hpp"
#include "harness/io/ports/live_link.hpp"
#include "reference/sim/node.hpp"

namespace mrc::agent {

/// Moves frames between `link` and `device`, and answers requests from standard input on standard output,
/// until the input ends.
void serve(sim::Node& device, tester::Agent& agent, ports::LiveLink& link);

}  // namespace mrc::agent
