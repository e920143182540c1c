// What the two roles of a QP share with each other and with their endpoint.
#pragma once

#include <deque>
#include <list>
#include <map>

#include "reference/endpoint/controls.hpp"
#include "reference/endpoint/counters.hpp"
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
  /// Replies and endpoint requests, which leave ahead of all that the scheduler offers. Each plane has its
  /// own queue, so that a busy one costs the others nothing.
  std::map<Plane, std::list<Outgoing>> control;
  PlaneSet ports_up = all_planes;
  /// The QPs that have gained completions.
  std::set<Qpn> completed;
  /// The QPs that have failed as responders, each with the NAK that it sent.
  std::map<Qpn, wire::Syndrome> faults;
};

struct Context {
  Nic& nic;
  Qpn qpn;
  QpOptions options;

  /// These two are set from RTR on.
  Connection connection;
  std::optional<EvSet> evs;

  std::deque<std::uint64_t> receives;  ///< The ids of the posted receives.
  std::vector<Completion> completions;
  Counters counters;
  /// Set by a role to take the QP to ERROR.
  bool failed = false;

  const Settings& settings() const { return nic.settings; }
  std::optional<std::uint32_t> fixed_window() const {
    return options.fixed_window ? options.fixed_window : settings().fixed_window;
  }
  Reading entropy_halves() const {
    return connection.has_structured_evs() ? Reading::label_high
                                           : settings().readings[OpenPoint::entropy_halves];
  }
  bool has_nscc() const { return connection.nscc || !fixed_window(); }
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
