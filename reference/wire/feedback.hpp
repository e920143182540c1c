// The fields of a SACK or NACK whose encoding depends on an open point.
#pragma once

#include "reference/wire/packet.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::wire {

/// The parts of a packet that choose its path under ECMP or structured EV (Table 7-2).
struct Entropy {
  std::uint16_t flow_label = 0;  ///< Bits 15:0; 0 on IPv4.
  std::uint16_t udp_port = 0;

  bool operator==(const Entropy&) const = default;
};

inline Entropy entropy_of(const Envelope& envelope) {
  return {static_cast<std::uint16_t>(envelope.ip.flow_label), envelope.udp.sport};
}

/// An outer header gets the same flow label, so that either reading of open point A8 reflects the same.
inline void set_entropy(Envelope& envelope, Entropy entropy) {
  if (envelope.outer) {
    envelope.outer->ip.flow_label = entropy.flow_label;
  }
  envelope.ip.flow_label = envelope.ip.src.is_v4() ? 0 : entropy.flow_label;
  envelope.udp.sport = entropy.udp_port;
}

/// The `entropy` field that reflects a request (7.5.2.1, open point A8).
constexpr std::uint32_t reflect(Entropy entropy, Reading halves) {
  const std::uint32_t label = entropy.flow_label;
  const std::uint32_t port = entropy.udp_port;
  return halves == Reading::port_high ? port << 16U | label : label << 16U | port;
}

/// Whether `field` reflects `entropy` under either reading.
constexpr bool reflects(std::uint32_t field, Entropy entropy) {
  return field == reflect(entropy, Reading::label_high) || field == reflect(entropy, Reading::port_high);
}

/// Whether it has the UDP source port, which unlike the flow label no path may change.
constexpr bool reflects_port(std::uint32_t field, Entropy entropy) {
  return (field & 0xFFFFU) == entropy.udp_port || field >> 16U == entropy.udp_port;
}

/// The bit of `sack_bitmap` that stands for PSN cack_psn + sack_offset + index (open point A7).
constexpr std::uint64_t bitmap_bit(std::int32_t index, Reading order) {
  return std::uint64_t{1} << (order == Reading::msb_first ? bitmap_bits - 1 - index : index);
}

/// The 16 bits of a QPN that spdcid and dpdcid carry (Table 7-6).
constexpr std::uint16_t pdcid(Qpn qpn) {
  return static_cast<std::uint16_t>(raw(qpn));
}

/// Fills spdcid and dpdcid of a Sack or a Neth (open point A2).
constexpr void set_pdcids(auto& feedback, Qpn requestor, Qpn responder, Reading order) {
  feedback.spdcid = pdcid(order == Reading::responder_first ? responder : requestor);
  feedback.dpdcid = pdcid(order == Reading::responder_first ? requestor : responder);
}

/// `rcvd_bytes` counts units of this many bytes, and wraps (7.5.5.4).
inline constexpr std::uint32_t rcvd_bytes_unit = 256;
using RcvdUnits = Serial<struct RcvdUnitsTag, 24>;

/// `rcvd_bytes` for a running sum of nominal sizes, which is rounded up.
constexpr std::uint32_t rcvd_bytes_field(std::uint64_t bytes) {
  return static_cast<std::uint32_t>((bytes + rcvd_bytes_unit - 1) / rcvd_bytes_unit % RcvdUnits::modulus);
}

}  // namespace mrc::wire
