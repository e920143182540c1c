// The packets of one request that the tester sends, and ways to vary a packet before sending it.
#pragma once

#include "reference/wire/packet.hpp"

namespace mrc::tester {

/// The last packet has AR set.
struct Message {
  std::vector<wire::Packet> packets;
  std::uint64_t address = 0;
  Bytes data;
  std::optional<std::uint32_t> immediate;

  wire::Packet& operator[](std::size_t index) { return packets.at(index); }
  const wire::Packet& operator[](std::size_t index) const { return packets.at(index); }
  Psn last_psn() const { return packets.back().bth.psn; }
};

inline wire::Packet with_ar(wire::Packet packet) {
  packet.bth.a = true;
  return packet;
}

inline wire::Packet with_rtx(wire::Packet packet) {
  packet.bth.rtx = true;
  return packet;
}

/// As a switch does, it marks the outermost header.
inline wire::Packet with_ce(wire::Packet packet) {
  (packet.outer ? packet.outer->ip : packet.ip).ecn = wire::Ecn::ce;
  return packet;
}

/// `packet` is a write.
inline wire::Packet with_timestamp(wire::Packet packet, wire::Tseth tseth) {
  packet.bth.ts = true;
  packet.as<wire::Write>()->tseth = tseth;
  return packet;
}

}  // namespace mrc::tester
