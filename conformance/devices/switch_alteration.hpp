// How a mutant or a variant differs from the reference switch. All of it is applied from outside: to the
// configuration, and to frames on their way in and out.
#pragma once

#include <functional>

#include "conformance/tester/fixture.hpp"
#include "conformance/tester/profile.hpp"
#include "reference/switch/switch.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::devices {

/// An MRC frame entering or leaving the switch. The setters change its outermost IP header, and keep an IPv4
/// checksum right.
struct Crossing {
  Buffer frame;
  Plane port;              ///< The layout's number: the inputs come first.
  const Buffer& original;  ///< As it reached the switch.
  const tester::Profile& profile;
  const tester::Layout& layout;
  Random& random;
  bool drop = false;
  Duration delay{};                                 ///< On the way out.
  std::vector<std::pair<Plane, Buffer>> more = {};  ///< Other frames for the switch to send.

  wire::ParsedEnvelope head() const { return *wire::parse_envelope(frame); }
  wire::ParsedEnvelope original_head() const { return *wire::parse_envelope(original); }
  wire::IpHeader ip() const;
  wire::IpHeader original_ip() const;
  wire::Opcode opcode() const { return wire::Opcode{frame.at(head().offsets.bth)}; }
  std::uint8_t* udp() { return &frame.at(head().offsets.bth - wire::udp_header_size); }
  std::optional<wire::Srh> srh() const;
  std::optional<wire::Srh> original_srh() const;
  /// On the way out: this switch has set CE.
  bool was_marked() const;
  /// On the way out: this switch has trimmed it.
  bool was_trimmed() const;
  /// On the way out: this switch has acted on a uSID, and left the outer header on.
  bool was_shifted() const;
  /// On the way out: this switch has taken a segment from the SRH, and left the SRH on.
  bool was_promoted() const;

  void set_dscp(Dscp dscp);
  void set_ecn(wire::Ecn ecn);
  void set_hop_limit(std::uint8_t limit);
  void set_destination(const IpAddress& address);
  /// The frame has an SRH.
  void set_segments_left(std::uint8_t count);
  /// Makes the UDP length say that the datagram ends with the frame.
  void repair_udp_length();
  /// Makes the IP length say that the packet ends here in the frame.
  void set_end(std::size_t end);
  /// Shortens a longer frame, and its IP length with it.
  void cut(std::size_t size);
  /// Sends a priority pause frame (IEEE 802.1Qbb) for priority 3 on each input.
  void pause_inputs();
  void leave_by(tester::Output output) { port = layout.port_of(output); }
};

using CrossingHook = std::function<void(Crossing&)>;

struct SwitchAlteration {
  /// Changes what the built-in profile claims, and with it the switch.
  std::function<void(tester::Profile&)> claim;
  std::function<void(tester::Layout&)> arrange;
  /// Changes the switch alone.
  std::function<void(switching::SwitchConfig&)> configure;
  CrossingHook ingress;
  CrossingHook egress;
  /// What a pause stops. With `nothing` the rig has none.
  switching::Hold hold = switching::Hold::everything;
  /// If not 0, one frame gets past a pause for so many that come in.
  std::uint32_t leak_interval = 0;
};

using CrossingCondition = std::function<bool(Crossing&)>;

SwitchAlteration on_egress(CrossingCondition applies, CrossingHook change);
/// Changes the frames that this switch has trimmed.
SwitchAlteration on_trims(CrossingHook change);
/// Takes back this switch's mark where `applies`.
SwitchAlteration unmarked(CrossingCondition applies);
/// The switch queues frames of the first role as if they had the second.
SwitchAlteration treat_as(Dscp wire::Codepoints::* role, Dscp wire::Codepoints::* other);

}  // namespace mrc::devices
