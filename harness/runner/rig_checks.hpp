// The exchanges that prove a rig. Each throws RigError if the rig, the profile or the agent is at fault, and
// bench::Stop if the device is too broken to tell. Each returns what it has shown, or nothing.
#pragma once

#include "conformance/bench/requestor_peer.hpp"

namespace mrc::runner {

bench::DeviceInfo identify(bench::Agent& agent, const bench::Profile& profile);
std::string check_memory_calls(bench::Agent& agent);

/// Whether a small write or a probe gets any answer in three tries.
bool answers(bench::Bench& bench, Plane plane = {});
[[noreturn]] void explain_silence(const bench::Bench& bench);
/// Whether a write reaches memory in three tries.
bool places(bench::Bench& bench, bench::RequestorPeer& peer, wire::Packet write, Plane plane = {});
std::string check_plane(bench::Bench& bench, Plane plane);
std::string check_loss(bench::Bench& bench);
std::string check_simplest_receive(bench::Bench& bench);
std::string check_simplest_send(bench::Bench& bench);
std::string check_mtu_to_device(bench::Bench& bench, Plane plane);
std::string check_dscp_is_set(bench::Bench& bench);
std::string check_mtu_from_device(bench::Bench& bench);
std::string check_ev_order(bench::Bench& bench);

}  // namespace mrc::runner
