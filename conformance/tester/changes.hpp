// What a switch has done to a frame, field by field. It relies on no length field, since those are on trial.
#pragma once

#include <map>
#include <string>

#include "reference/wire/types.hpp"

namespace mrc::tester {

/// Those from `dscp` to `identification` are of the outermost IP header. The Ethernet header is left out.
enum class Field : std::uint8_t {
  headers,
  dscp,
  ecn,
  flow_label,
  hop_limit,
  source,
  destination,
  ip_length,
  ip_checksum,
  identification,
  segments_left,
  segment_list,
  inner_header,
  udp_ports,
  udp_length,
  udp_checksum,
  size,
  transport,
};
constexpr auto names_of(Field /*tag*/) {
  return std::to_array<std::string_view>(
      {"Header stack", "DSCP", "ECN", "Flow label", "Hop limit", "Source address", "Destination address",
       "IP length", "IPv4 header checksum", "IPv4 identification and DF", "Segments Left", "Rest of the SRH",
       "Inner IP header", "UDP ports", "UDP length", "UDP checksum", "Bytes after the UDP header",
       "Content after the UDP header"});
}

struct Change {
  std::string expected;
  std::string observed;
};
using Changes = std::map<Field, Change>;

/// Both frames reach to the end of a UDP header. If their stacks differ, only what follows IP is compared
/// besides. The content is compared as far as both go.
Changes compare(Bytes expected, Bytes observed);

/// Removes from `changes` what the switch also did to a like frame that was not put to the test.
void discount(Changes& changes, const Changes& ordinary);

}  // namespace mrc::tester
