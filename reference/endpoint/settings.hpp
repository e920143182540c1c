// The choices that the specification leaves to an implementation. Every combination is legal.
#pragma once

#include "reference/wire/codepoints.hpp"
#include "reference/wire/profiles.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::endpoint {

struct Settings {
  IpAddress address;
  /// One for each plane.
  std::vector<MacAddress> macs{MacAddress{}};
  BitRate port_rate = gigabits(100);
  /// The number of plane 0 in a port status mask (7.4.8). The software API counts ports from 1.
  std::uint8_t first_port_number = 1;
  std::optional<wire::VlanTag> vlan;
  std::uint16_t udp_port = wire::default_udp_port;  ///< A1
  wire::Codepoints codepoints;
  std::uint16_t p_key = 0xFFFF;
  /// Of SACKs, NACKs, probes and endpoint operations (Table 7-11, A12).
  std::uint16_t control_p_key = 0xFFFF;
  /// Those that `udp_port` and `control_p_key` do not decide.
  Readings readings = Readings::first();

  /// The most that a Connection may ask for (11.1).
  std::uint8_t max_mpr = 32;
  std::uint16_t max_wimm = 32;

  /// The optional capabilities (Table 10-1).
  bool trim_nack = true;
  bool dynamic_mpr = true;
  bool service_time = false;
  /// What a request and its reply spend in the device's ports. It counts as service time (7.5.5.8).
  Duration port_time{};
  /// Peers are told when a port goes down or comes back (7.4.8).
  bool port_status = true;

  /// Responder: a SACK is sent once more bytes than this have arrived since the last (7.5.2).
  std::uint32_t sack_threshold = 16384;

  /// Requestor: writes carry a TSETH (6.2.2.3).
  bool timestamps = true;
  /// Requestor: reliability probes ask after silence, and test bad paths (7.4.6).
  bool probes = true;

  /// Requestor: a packet may leave while any of the window is free, even if it does not fit (8.3.1).
  bool overshoot_window = false;

  /// Requestor: an EV stays in SKIP for an eighth of the ACK timeout and not for one turn, and all EVs of the
  /// default profile can be bad at once. With none active, no data leaves (9.3.1).
  bool strict_evs = false;
  /// Requestor: one retry counter serves the QP, and starts again when the first hole closes (7.4.2).
  bool qp_retry_counter = false;
  /// Requestor: limits of its own, on the PSNs from the first hole on and on the requests that it has begun.
  std::uint32_t max_outstanding = UINT32_MAX;
  std::uint32_t max_requests = UINT32_MAX;

  /// A new QPN or memory key is the lowest that is free, and not random.
  bool lowest_free_numbers = false;

  /// The profiles of a QP whose Connection names none.
  EvProfile ev_profile;
  NsccConfig nscc;
  /// Switches NSCC off, and gives this window in nominal bytes (8.3.1), unless a Connection asks for NSCC.
  std::optional<std::uint32_t> fixed_window;

  auto& solicited_bit(auto& bth) const { return readings.has(Reading::m_first) ? bth.m : bth.se; }
};

}  // namespace mrc::endpoint
