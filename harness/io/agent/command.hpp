// A command that is run to its end, such as a rig's hook.
#pragma once

#include "harness/io/agent/remote_agent.hpp"

namespace mrc::agent {

/// Returns the start of what it wrote to standard output. If it cannot be started, exits with another status
/// than 0 or outlasts `timeout`, throws a RigError that calls it `role` and quotes its last words. Whatever
/// it has started in its process group ends with it.
std::string run_command(const std::vector<std::string>& command, std::string_view role, Duration timeout,
                        const RemoteAgent::Wait& wait);

}  // namespace mrc::agent
