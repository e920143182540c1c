// A wire that nobody else can see.
#pragma once

#include <string>
#include <vector>

namespace mrc::ports {

/// Moves this process into a new network namespace, through a new user namespace if it lacks the privilege,
/// and makes veth pairs there with all ends up and an MTU of 9000. The namespace has no name, so the
/// kernel removes it when the process and its children are gone. The process must have one thread.
/// Throws tester::RigError with the cause.
void enter_private_veth(const std::vector<std::pair<std::string, std::string>>& pairs);

}  // namespace mrc::ports
