// The choices that the specification leaves to an implementation. Every combination is legal.
#pragma once

#include "reference/wire/codepoints.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::endpoint {

struct Settings {
  IpAddress address;
  /// One for each plane. Requests leave on plane 0, and replies on the plane of their request.
  std::vector<MacAddress> macs{MacAddress{}};
  std::optional<wire::VlanTag> vlan;
  std::uint16_t udp_port = wire::default_udp_port;
  wire::Codepoints codepoints;
  std::uint16_t p_key = 0xFFFF;
  /// Of SACKs, NACKs, probes and endpoint operations (Table 7-11).
  std::uint16_t control_p_key = 0xFFFF;
  Readings readings = Readings::first();

  /// The most that a Connection may ask for (11.1).
  std::uint8_t max_mpr = 32;
  std::uint16_t max_wimm = 32;

  /// Responder: a SACK is sent once more bytes than this have arrived since the last (7.5.2).
  std::uint32_t sack_threshold = 16384;
  /// Responder: trimmed packets get a NACK (7.5.3).
  bool trim_nack = true;

  /// Requestor: writes carry a TSETH (6.2.2.3).
  bool timestamps = true;
  /// Requestor: half an ACK timeout of silence brings a reliability probe (7.4.6).
  bool probes = true;
  /// Requestor: the fixed congestion window, in nominal bytes (8.3.1).
  std::uint32_t window_bytes = 256 * 1024;
  /// Requestor: how many EVs a QP sprays over, 1 to 16384 (9.3.1).
  std::uint16_t ev_count = 64;
};

}  // namespace mrc::endpoint
