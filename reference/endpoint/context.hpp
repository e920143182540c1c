// What the two roles of a QP share with each other and with their endpoint.
#pragma once

#include <deque>

#include "reference/endpoint/ev_set.hpp"
#include "reference/endpoint/memory.hpp"
#include "reference/endpoint/scheduler.hpp"
#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {

/// The endpoint's part.
struct Nic {
  Settings settings;
  MemoryTable memory;
  Scheduler scheduler;
  /// Replies and endpoint requests, which leave ahead of all that the scheduler offers.
  std::deque<Outgoing> control;
  PlaneSet ports_up = all_planes;
  /// The QPs that have gained completions.
  std::set<Qpn> completed;
};

/// What has happened on a QP since it was made.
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

struct Context {
  Nic& nic;
  Qpn qpn;

  /// These two are set from RTR on.
  Connection connection;
  std::optional<EvSet> evs;

  std::deque<std::uint64_t> receives;  ///< The ids of the posted receives.
  std::vector<Completion> completions;
  Counters counters;
  /// Set by a role to take the QP to ERROR.
  bool failed = false;

  const Settings& settings() const { return nic.settings; }
  /// Without trim NACKs a trim would only be a silent loss (7.5.3).
  Dscp data_dscp() const {
    return connection.peer_trim_nack ? settings().codepoints.trimmable : settings().codepoints.no_trim;
  }
  void complete(const Completion& completion) {
    nic.completed.insert(qpn);
    completions.push_back(completion);
  }
};

/// A packet as it came in.
struct Arrival {
  Instant time;
  Plane plane;
  const wire::Packet& packet;
};

/// Queues a packet to the sender of `request`. Under SRv6 it takes one of `evs`, the paths to that sender;
/// otherwise it repeats the request's entropy. The caller adds the BTH's fields and the body.
wire::Packet& queue_reply(Nic& nic, const Arrival& request, const EvSet* evs, Dscp dscp);

}  // namespace mrc::endpoint
