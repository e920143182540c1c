// SPDX-License-Identifier: GPL-2.0-or-later
// Builds MRC frames byte by byte from the specification's tables, without the project's codec.
#pragma once

#include <zlib.h>

#include <bit>
#include <optional>
#include <vector>

#include "dissector/tests/tshark.hpp"

namespace mrc::dissector::frames {

/// Host 1 writes to this QP of host 2, which replies to `requestor_qp` of host 1.
constexpr std::uint32_t responder_qp = 0x220b0b;
constexpr std::uint32_t requestor_qp = 0x110a0a;

constexpr std::uint16_t default_source_port = 0xc000;

// Where each header starts in the bytes after UDP.
constexpr std::size_t body = 12;
constexpr std::size_t cc_state = body + 28;

inline void put(Bytes& bytes, std::size_t offset, std::size_t size, std::uint64_t value) {
  for (std::size_t i = size; i-- > 0; value >>= 8) {
    bytes.at(offset + i) = static_cast<std::uint8_t>(value);
  }
}

inline Bytes concatenated(Bytes first, const Bytes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Appends Ethernet's CRC of `covered`, least significant byte first.
inline Bytes with_crc(Bytes bytes, const Bytes& covered) {
  const auto crc = crc32_z(0, covered.data(), covered.size());
  for (int shift = 0; shift < 32; shift += 8) {
    bytes.push_back(static_cast<std::uint8_t>(crc >> shift));
  }
  return bytes;
}

/// An MRC packet over IPv6. Each method returns a changed copy.
struct Packet {
  /// From the BTH up to the iCRC.
  Bytes bytes;
  int from = 1;
  int to = 2;
  std::uint32_t ev = default_source_port;
  std::uint16_t port = 4971;
  std::uint8_t dscp = 26;
  bool ce = false;
  std::uint16_t udp_checksum = 0;
  std::optional<std::size_t> udp_length;
  /// If not 0, the packet goes under SRv6 by way of this uSID and then 0xd001.
  std::uint16_t usid = 0;
  int srhs = 0;
  bool bad_icrc = false;
  /// A switch keeps so many of `bytes`, and corrects the IP length.
  std::optional<std::size_t> kept;

  template <typename Member, typename Value>
  Packet with(Member Packet::* member, Value value) const {
    Packet copy = *this;
    copy.*member = static_cast<Member>(value);
    return copy;
  }
  Packet set(std::size_t offset, std::size_t size, std::uint64_t value) const {
    Packet copy = *this;
    put(copy.bytes, offset, size, value);
    return copy;
  }
  Packet resized(std::size_t size) const {
    Packet copy = *this;
    copy.bytes.resize(size);
    return copy;
  }
  Packet qp(std::uint32_t qpn) const { return set(5, 3, qpn); }
  Packet rtx() const { return set(8, 1, bytes.at(8) | 0x20U); }
  Packet msn(std::uint16_t value) const { return set(body + 2, 2, value); }
  Packet on(std::uint32_t entropy) const { return with(&Packet::ev, entropy); }
  Packet reflecting(std::uint32_t entropy) const { return set(body + 4, 4, entropy); }
  Packet ids(std::uint32_t source, std::uint32_t destination) const {
    return set(body + 8, 2, source).set(body + 10, 2, destination);
  }
  Packet between(int source, int destination) const {
    return with(&Packet::from, source).with(&Packet::to, destination);
  }
  Packet trimmed(std::size_t size = 32) const { return with(&Packet::kept, size).with(&Packet::dscp, 49); }

  Bytes ipv6(std::uint8_t next_header, const Bytes& payload) const {
    Bytes header(40);
    put(header, 0, 4, 6U << 28 | (dscp * 4U + (ce ? 3U : 2U)) << 20 | ev >> 16);
    put(header, 4, 2, payload.size());
    put(header, 6, 2, next_header * 256U + 64);
    put(header, 8, 4, 0x20010db8);
    put(header, 23, 1, static_cast<std::uint64_t>(from));
    put(header, 24, 4, 0x20010db8);
    put(header, 39, 1, static_cast<std::uint64_t>(to));
    return concatenated(header, payload);
  }

  /// From the UDP header to the end.
  Bytes datagram() const {
    Bytes udp(8);
    put(udp, 0, 2, ev);
    put(udp, 2, 2, port);
    put(udp, 4, 2, udp_length.value_or(8 + bytes.size() + 4));
    put(udp, 6, 2, udp_checksum);
    udp = concatenated(udp, bytes);

    Bytes covered = ipv6(17, concatenated(udp, Bytes(4)));
    put(covered, 0, 4, 0x6fffffff);
    put(covered, 7, 1, 0xff);
    put(covered, 46, 2, 0xffff);
    put(covered, 52, 1, 0xff);
    covered.resize(covered.size() - 4);
    udp = with_crc(udp, concatenated(Bytes(8, bad_icrc ? 0 : 0xff), covered));
    udp.resize(kept ? 8 + *kept : udp.size());
    return udp;
  }

  Bytes ip() const {
    Bytes packet = ipv6(17, datagram());
    if (usid == 0) {
      return packet;
    }
    std::uint8_t next_header = 41;
    for (int i = 0; i < srhs; ++i, next_header = 43) {
      packet = concatenated(from_hex("0002 0400 00000000 fcbbbbbb d001 0000 0000000000000000"), packet);
      packet[0] = next_header;
    }
    packet = ipv6(next_header, packet);
    put(packet, 24, 8, 0xfcbbbbbb0000d001 | std::uint64_t{usid} << 16);
    put(packet, 32, 8, 0);
    return packet;
  }

  Record record() const { return {.bytes = concatenated(from_hex("020000000002 020000000001 86dd"), ip())}; }
};

inline std::vector<Record> records(const std::vector<Packet>& packets) {
  std::vector<Record> result;
  result.reserve(packets.size());
  for (const Packet& packet : packets) {
    result.push_back(packet.record());
  }
  return result;
}

inline Packet request(std::uint8_t opcode, std::uint32_t psn, std::size_t body_size) {
  return Packet{.bytes = Bytes(body + body_size)}
      .set(0, 1, opcode)
      .set(2, 2, 0xffff)
      .qp(responder_qp)
      .set(9, 3, psn);
}

inline Packet reply(std::uint8_t opcode, std::uint32_t psn, std::size_t body_size) {
  return request(opcode, psn, body_size).qp(requestor_qp).between(2, 1).with(&Packet::dscp, 48);
}

/// A write of message 5, with no TSETH and no immediate.
inline Packet segment(std::uint8_t opcode, std::uint32_t psn, std::size_t payload, std::size_t dmalen) {
  const std::size_t pad = (4 - payload % 4) % 4;
  return request(opcode, psn, 20 + payload + pad)
      .set(1, 1, pad << 4)
      .msn(5)
      .set(body + 4, 8, 0x7f0000000000)
      .set(body + 16, 4, dmalen);
}

inline Packet write_only(std::uint32_t psn, std::size_t payload = 64) {
  return segment(0xca, psn, payload, payload);
}

inline Packet with_tseth(Packet write) {
  const Bytes tseth = from_hex("1234 0001");
  write.bytes.insert(write.bytes.begin() + body + 4, tseth.begin(), tseth.end());
  return write.set(8, 1, write.bytes[8] | 0x10U);
}

inline Packet ack(std::uint32_t psn, std::uint8_t syndrome = 0x1f) {
  return reply(0xd1, psn, 4).set(body, 1, syndrome);
}

/// The bitmap starts at `cack`.
inline Packet sack(std::uint32_t cack, std::uint32_t trigger, std::uint64_t bitmap = 0) {
  return reply(0xdc, cack, 36)
      .set(body + 2, 2, trigger - cack)
      .reflecting(default_source_port)
      .ids(requestor_qp, responder_qp)
      .set(body + 13, 3, cack)
      .set(body + 20, 8, bitmap)
      .set(cc_state + 2, 2, static_cast<std::uint64_t>(std::popcount(bitmap >> 1)));
}

inline Packet nack(std::uint32_t psn, std::uint8_t reason = 1) {
  return reply(0xdd, psn, 20)
      .set(body + 2, 1, reason)
      .reflecting(default_source_port)
      .ids(requestor_qp, responder_qp)
      .set(body + 13, 3, psn)
      .set(body + 16, 1, 0x20);
}

inline Packet probe(std::uint16_t id) {
  return request(0xde, 0, 16).set(body + 4, 2, id).ids(requestor_qp, responder_qp);
}

inline Packet probe_answer(std::uint16_t id, std::uint32_t cack) {
  return sack(cack, cack).set(9, 3, 0).set(body + 1, 1, 0x02).set(body + 2, 2, id);
}

inline Packet endpoint_request(std::uint16_t id, std::uint8_t op = 1) {
  return request(0xd8, id, 16).qp(2).set(body + 1, 1, op);
}

inline Packet endpoint_response(std::uint16_t id, std::uint8_t op = 1) {
  return reply(0xd9, id, 36).qp(2).set(body + 1, 1, std::uint64_t{op} << 2);
}

}  // namespace mrc::dissector::frames
