// An MRC packet as a value:
//
//   Ethernet | [VLAN] | [outer IPv6 | [SRH]] | IPv4 or IPv6 | UDP | BTH | body | iCRC
//
// A Packet owns no memory: its payload and segment list point into bytes that must outlive it.
// Lengths and checksums are not members, because encoding derives them. Read `Packet` and `Body` first;
// parse.hpp and encode.hpp convert to and from frames. Nothing in this folder does I/O or reads a clock.
#pragma once

#include <optional>
#include <variant>

#include "reference/wire/address.hpp"
#include "reference/wire/headers.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::wire {

/// 7.5.5.2 prints 4971; RoCEv2 uses 4791 (open point A1).
inline constexpr std::uint16_t default_udp_port = 4971;
inline constexpr std::uint16_t roce_udp_port = 4791;
constexpr Reading reading_of_port(std::uint16_t port) {
  if (port == default_udp_port) {
    return Reading::port_4971;
  }
  return port == roce_udp_port ? Reading::port_4791 : Reading::other_port;
}
/// Source ports come from the dynamic range, which runs to the last port (RFC 6335).
inline constexpr std::uint16_t first_dynamic_port = 0xC000;
inline constexpr std::uint16_t dynamic_port_count = 0x10000 - first_dynamic_port;

inline constexpr std::size_t udp_header_size = 8;
inline constexpr std::size_t icrc_size = 4;

enum class Ecn : std::uint8_t { not_ect, ect1, ect0, ce };

struct VlanTag {
  std::uint8_t priority = 0;
  bool drop_eligible = false;
  std::uint16_t id = 0;
};

struct Ethernet {
  MacAddress dst;
  MacAddress src;
  std::optional<VlanTag> vlan;
};

/// IPv4 or IPv6, as the addresses say.
struct IpHeader {
  IpAddress src;
  IpAddress dst;
  Dscp dscp{};
  Ecn ecn = Ecn::not_ect;
  std::uint8_t ttl = 64;
  std::uint32_t flow_label = 0;      ///< IPv6 only.
  std::uint16_t identification = 0;  ///< IPv4 only.
  bool dont_fragment = true;         ///< IPv4 only.
};

/// Segment routing header (RFC 8754).
struct Srh {
  static constexpr std::size_t fixed_size = 8;
  static constexpr std::size_t segment_size = 16;
  std::uint8_t segments_left = 0;
  std::uint8_t flags = 0;
  std::uint16_t tag = 0;
  Bytes segments;  ///< One or more addresses, in wire order.
  Bytes tlvs;      ///< A multiple of 8 bytes.

  std::size_t size() const { return fixed_size + segments.size() + tlvs.size(); }
};

struct Srv6 {
  IpHeader ip;
  std::optional<Srh> srh;
  /// Parsing counts and skips any more, which 9.2 forbids. They are never encoded.
  std::uint8_t further_srhs = 0;
};

struct Udp {
  std::uint16_t sport = 0;
  std::uint16_t dport = default_udp_port;
  std::uint16_t checksum = 0;
  /// Set only when the length field is not the datagram's size, as in a trimmed packet (7.5.5.2) and
  /// in the NACK for one (7.5.5.6).
  std::optional<std::uint16_t> stated_length;
};

/// Everything before the BTH.
struct Envelope {
  Ethernet ethernet;
  std::optional<Srv6> outer;
  IpHeader ip;
  Udp udp;
};

struct Write {
  Meth meth;
  std::optional<Tseth> tseth;
  Reth reth;
  std::optional<ImmDt> immdt;
  Bytes payload;  ///< Without the pad.
};

/// What a switch left of a packet after the BTH (7.5.3). The headers are those of a write that survived
/// whole.
struct Trimmed {
  std::optional<Meth> meth;
  std::optional<Tseth> tseth;
  std::optional<Reth> reth;
  Bytes rest;
};

/// The body of any opcode outside Table 6-2, plain RoCEv2 included, up to the iCRC.
struct Opaque {
  Bytes bytes;
};

using Body = std::variant<Opaque, Write, Trimmed, Aeth, Sack, Neth, Peth, Erth, Eeth>;

struct Packet : Envelope {
  Bth bth;
  Body body;

  /// The body if it is a T, else null.
  template <class T>
  const T* as() const {
    return std::get_if<T>(&body);
  }
  template <class T>
  T* as() {
    return std::get_if<T>(&body);
  }
};

/// Whether it has met congestion. A switch marks the outermost header.
inline bool is_marked(const Envelope& envelope) {
  return envelope.ip.ecn == Ecn::ce || (envelope.outer && envelope.outer->ip.ecn == Ecn::ce);
}

inline bool is_ecn_capable(const Envelope& envelope) {
  return envelope.ip.ecn != Ecn::not_ect || (envelope.outer && envelope.outer->ip.ecn != Ecn::not_ect);
}

/// Bytes that bring a payload to a multiple of four.
constexpr std::uint8_t pad_for(std::size_t payload_size) {
  return static_cast<std::uint8_t>((4 - payload_size % 4) % 4);
}

/// Makes `write` the body, and sets the BTH's opcode, pad and ts to match it.
inline void set_write(Packet& packet, Opcode opcode, const Write& write) {
  packet.bth.opcode = opcode;
  packet.bth.pad = pad_for(write.payload.size());
  packet.bth.ts = write.tseth.has_value();
  packet.body = write;
}

/// The bytes from the UDP header to the end of the packet.
std::size_t datagram_size(const Packet& packet);

/// What the UDP length field holds.
std::uint16_t udp_length(const Packet& packet);

/// The size by which both ends count a packet (8.3.1).
inline constexpr std::uint32_t nominal_header_size = 40;
inline std::uint32_t nominal_size(const Packet& packet) {
  return udp_length(packet) + nominal_header_size;
}

/// The UDP length of a write with this payload and no immediate.
constexpr std::uint32_t write_datagram_size(std::uint32_t payload, bool tseth) {
  return static_cast<std::uint32_t>(udp_header_size + Bth::size + Meth::size + (tseth ? Tseth::size : 0) +
                                    Reth::size + payload + pad_for(payload) + icrc_size);
}

/// The timestamp that a request carries in its TSETH, PETH or ERTH.
std::optional<std::uint16_t> request_timestamp(const Packet& packet);
/// Whether it carries one in the requestor's own units, which a responder may only reflect (6.2.2.3).
bool has_private_timestamp(const Packet& packet);

}  // namespace mrc::wire
