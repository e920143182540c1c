// What a packet looked like when it reached the device's host, by the ICMP error that quotes it (RFC 792, RFC
// 4443). Private to this folder.
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::runner {

/// Sends `packet`, which has no outer header, to a closed UDP port. Returns its IP header as the host quotes
/// it: once for that packet, and once for each earlier one with its source port that the host has refused
/// too.
std::vector<wire::IpHeader> quotes_of(tester::Bench& bench, wire::Packet packet);

}  // namespace mrc::runner
