// The exchanges that prove a rig. Each throws RigError if the rig, the profile or the agent is at fault, and
// tester::Stop if the device is too broken to tell. Each returns what it has shown, or nothing.
#pragma once

#include "conformance/tester/requestor_peer.hpp"

namespace mrc::runner {

/// Whether a small write or a probe gets any answer in three tries.
bool answers(tester::Bench& bench, Plane plane = {});
[[noreturn]] void explain_silence(const tester::Bench& bench);
/// Whether a write reaches memory in three tries.
bool places(tester::Bench& bench, tester::RequestorPeer& peer, wire::Packet write, Plane plane = {});
std::string check_plane(tester::Bench& bench, Plane plane);
std::string check_loss(tester::Bench& bench);
std::string check_simplest_receive(tester::Bench& bench);
std::string check_simplest_send(tester::Bench& bench);
std::string check_mtu_to_device(tester::Bench& bench, Plane plane);
std::string check_dscp_is_set(tester::Bench& bench);
std::string check_mtu_from_device(tester::Bench& bench);
std::string check_ev_order(tester::Bench& bench);

}  // namespace mrc::runner
