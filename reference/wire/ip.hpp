// Where the fields of the Ethernet, IP, SRH and UDP headers lie.
#pragma once

#include "reference/wire/bits.hpp"

namespace mrc::wire {

namespace ether {
inline constexpr std::size_t size = 14;
inline constexpr std::size_t tag_size = 4;
inline constexpr std::uint16_t type_ipv4 = 0x0800;
inline constexpr std::uint16_t type_vlan = 0x8100;
inline constexpr std::uint16_t type_ipv6 = 0x86DD;
using Type = Octets<12, 13>;
using Priority = Bits<14, 7, 3>;
using DropEligible = Bits<14, 4, 1>;
using VlanId = Bits<14, 3, 12>;
using TaggedType = Octets<16, 17>;
}  // namespace ether

namespace protocol {
inline constexpr std::uint8_t ipv4 = 4;
inline constexpr std::uint8_t udp = 17;
inline constexpr std::uint8_t ipv6 = 41;
inline constexpr std::uint8_t routing = 43;
}  // namespace protocol

using IpVersion = Bits<0, 7, 4>;

namespace ipv4 {
inline constexpr std::size_t size = 20;
inline constexpr std::size_t src = 12;
inline constexpr std::size_t dst = 16;
using HeaderWords = Bits<0, 3, 4>;
using Codepoint = Bits<1, 7, 6>;
using Congestion = Bits<1, 1, 2>;
using TotalLength = Octets<2, 3>;
using Identification = Octets<4, 5>;
using DontFragment = Bits<6, 6, 1>;
using Fragment = Bits<6, 5, 14>;  ///< The more-fragments flag and the offset.
using FragmentOffset = Bits<6, 4, 13>;
using Ttl = Octets<8>;
using Protocol = Octets<9>;
using Checksum = Octets<10, 11>;

/// The RFC 1071 sum over the header and its options: 0 when the checksum field is right.
constexpr std::uint16_t sum(const std::uint8_t* header) {
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < 4 * HeaderWords::load(header); i += 2) {
    total += Octets<0, 1>::load(header + i);
  }
  total = (total & 0xFFFFU) + (total >> 16U);
  return static_cast<std::uint16_t>(~(total + (total >> 16U)));
}

constexpr void update_checksum(std::uint8_t* header) {
  Checksum::store(header, 0);
  Checksum::store(header, sum(header));
}
}  // namespace ipv4

namespace ipv6 {
inline constexpr std::size_t size = 40;
inline constexpr std::size_t src = 8;
inline constexpr std::size_t dst = 24;
using Codepoint = Bits<0, 3, 6>;
using Congestion = Bits<1, 5, 2>;
using FlowLabel = Bits<1, 3, 20>;
using PayloadLength = Octets<4, 5>;
using NextHeader = Octets<6>;
using HopLimit = Octets<7>;
}  // namespace ipv6

namespace srh {
inline constexpr std::uint8_t routing_type = 4;
using NextHeader = Octets<0>;
using ExtraWords = Octets<1>;  ///< 8-byte words after the first.
using RoutingType = Octets<2>;
using SegmentsLeft = Octets<3>;
using LastEntry = Octets<4>;
using Flags = Octets<5>;
using Tag = Octets<6, 7>;
}  // namespace srh

namespace udp {
using SourcePort = Octets<0, 1>;
using DestinationPort = Octets<2, 3>;
using Length = Octets<4, 5>;
using Checksum = Octets<6, 7>;
}  // namespace udp

}  // namespace mrc::wire
