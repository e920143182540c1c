// What the two roles of a QP share with each other and with their endpoint.
#pragma once

#include <deque>

#include "reference/endpoint/memory.hpp"
#include "reference/endpoint/settings.hpp"
#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {

struct Outgoing {
  Plane plane;
  wire::Packet packet;
};

struct Context {
  const Settings& settings;
  const MemoryTable& memory;
  /// Replies, which leave ahead of all requests.
  std::deque<Outgoing>& control;
  Qpn qpn;

  std::deque<std::uint64_t> receives;  ///< The ids of the posted receives.
  std::vector<Completion> completions;
  /// Set by a role to take the QP to ERROR.
  bool failed = false;
};

/// A control packet addressed to the sender of `request`, on the same plane and with the same entropy.
/// The caller adds the opcode, the destination QP and the body.
Outgoing reply_to(const wire::Packet& request, Plane plane, const Settings& settings);

}  // namespace mrc::endpoint
