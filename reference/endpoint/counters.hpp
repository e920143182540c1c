// What has happened on a QP since it was made.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::endpoint {

struct Counters {
  std::uint64_t data_packets = 0;  ///< Sent, with the retransmissions.
  std::uint64_t retransmissions = 0;
  std::uint64_t trim_nacks = 0;  ///< Received, like the next two.
  std::uint64_t marked_sacks = 0;
  std::uint64_t zero_mprs = 0;  ///< SACKs without an mpr although dynamic MPR is on (7.5.4).
  std::uint64_t inferred_losses = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t probes = 0;
  std::uint64_t evs_assumed_bad = 0;
  std::uint64_t evs_recovered = 0;
  std::uint64_t bytes_placed = 0;  ///< As a responder, like the next.
  std::uint64_t duplicates = 0;
};

/// As reports spell them.
inline constexpr auto counter_names = std::to_array<std::pair<std::string_view, std::uint64_t Counters::*>>({
    {"data_packets", &Counters::data_packets},
    {"retransmissions", &Counters::retransmissions},
    {"trim_nacks", &Counters::trim_nacks},
    {"marked_sacks", &Counters::marked_sacks},
    {"zero_mprs", &Counters::zero_mprs},
    {"inferred_losses", &Counters::inferred_losses},
    {"timeouts", &Counters::timeouts},
    {"probes", &Counters::probes},
    {"evs_assumed_bad", &Counters::evs_assumed_bad},
    {"evs_recovered", &Counters::evs_recovered},
    {"bytes_placed", &Counters::bytes_placed},
    {"duplicates", &Counters::duplicates},
});
static_assert(counter_names.size() * sizeof(std::uint64_t) == sizeof(Counters));

}  // namespace mrc::endpoint
