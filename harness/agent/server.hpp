// A software device on real interfaces, driven through the agent protocol.
#pragma once

#include "conformance/devices/device.hpp"
#include "harness/ports/live_link.hpp"

namespace mrc::agent {

/// Moves frames between `link` and `device`, and answers requests from standard input on standard output,
/// until the input ends.
void serve(devices::Device& device, ports::LiveLink& link);

}  // namespace mrc::agent
