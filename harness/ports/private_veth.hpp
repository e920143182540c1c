// A wire that nobody else can see.
#pragma once

#include <string>

namespace mrc::ports {

/// Moves this process into a new network namespace, through a new user namespace if it lacks the privilege,
/// and makes a veth pair there with both ends up and an MTU of 9000. The namespace has no name, so the
/// kernel removes it when the process and its children are gone. The process must have one thread.
/// Throws bench::RigError with the cause.
void enter_private_veth(const std::string& near_end, const std::string& far_end);

}  // namespace mrc::ports
