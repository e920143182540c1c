// What a connection did, apart from whether that was right.
#pragma once

#include <unordered_map>

#include "reference/wire/address.hpp"

namespace mrc::monitor {

struct Ends {
  IpAddress requestor;
  IpAddress responder;
  /// Requests name only the responder's QP, and replies only the requestor's.
  std::optional<Qpn> requestor_qpn;
  std::optional<Qpn> responder_qpn;
};

struct Counts {
  std::uint64_t writes = 0;
  std::uint64_t payload_bytes = 0;  ///< Each PSN once, and only if it was seen untrimmed.
  std::uint64_t retransmissions = 0;
  std::uint64_t trims = 0;
  std::uint64_t ecn_marks = 0;
  std::uint64_t probes = 0;
  std::uint64_t acks = 0;
  std::uint64_t naks = 0;
  std::uint64_t sacks = 0;
  std::uint64_t marked_sacks = 0;
  std::uint64_t nacks = 0;
  std::uint64_t mirror_duplicates = 0;  ///< They are in none of the other counts.

  Counts& operator+=(const Counts& other);
};

/// As reports phase them.
inline constexpr auto count_names = std::to_array<std::pair<std::string_view, std::uint64_t Counts::*>>({
    {"writes", &Counts::writes},
    {"payload_bytes", &Counts::payload_bytes},
    {"retransmissions", &Counts::retransmissions},
    {"trims", &Counts::trims},
    {"ecn_marks", &Counts::ecn_marks},
    {"probes", &Counts::probes},
    {"acks", &Counts::acks},
    {"naks", &Counts::naks},
    {"sacks", &Counts::sacks},
    {"marked_sacks", &Counts::marked_sacks},
    {"nacks", &Counts::nacks},
    {"mirror_duplicates", &Counts::mirror_duplicates},
});
static_assert(count_names.size() * sizeof(std::uint64_t) == sizeof(Counts));

inline Counts& Counts::operator+=(const Counts& other) {
  for (const auto& [name, member] : count_names) {
    this->*member += other.*member;
  }
  return *this;
}

struct Statistics : Counts {
  static constexpr std::size_t most_evs = 16'384;

  explicit Statistics(const Ends& of) : ends(of) {}

  void note_time(Instant time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
  void note_round_trip(Duration time) {
    shortest_trip = std::min(shortest_trip, time);
    longest_trip = std::max(longest_trip, time);
    all_trips_ns += static_cast<double>(time.count());
    ++trips;
  }

  Ends ends;
  Instant first = Instant::max();
  Instant last = Instant::min();
  /// The most that a first transmission came behind the highest PSN.
  std::int64_t reordering = 0;

  /// From a write to the SACK that it triggered, as the capture saw them.
  std::uint64_t trips = 0;
  Duration shortest_trip = Duration::max();
  Duration longest_trip{};
  double all_trips_ns = 0;

  /// Writes, by a digest of their EV and by interface.
  std::unordered_map<std::uint32_t, std::uint64_t> by_ev;
  std::vector<std::pair<std::uint16_t, std::uint64_t>> by_interface;

  /// By `Reading`.
  std::bitset<32> readings;
  /// Open points A1 and A13, which no profile pins under [readings].
  std::uint16_t udp_port = 0;
  std::uint64_t stale_trims = 0;
};

}  // namespace mrc::monitor
