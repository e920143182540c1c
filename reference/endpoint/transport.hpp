// One host's NIC, whatever protocol it speaks: what the fabric simulator needs to move writes.
#pragma once

#include <set>

#include "reference/endpoint/counters.hpp"
#include "reference/endpoint/memory.hpp"
#include "reference/endpoint/path.hpp"
#include "reference/sim/node.hpp"
#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {

/// A channel is a QP, or what stands for one.
class Transport : public sim::Node {
 public:
  virtual MemoryTable& memory() = 0;
  virtual Qpn create_channel() = 0;
  /// A protocol takes from `connection` what it settles out of band.
  virtual void connect(Qpn channel, const Connection& connection, const NextHops& next_hops, bool sends) = 0;
  virtual void post_send(Qpn channel, const SendRequest& request) = 0;
  virtual void post_receive(Qpn channel, std::uint64_t id) = 0;
  /// Each queue's come in the order of posting.
  virtual std::vector<Completion> poll_completions(Qpn channel) = 0;
  virtual std::set<Qpn> poll_completed_channels() = 0;
  virtual const Counters& counters(Qpn channel) = 0;
  virtual bool has_failed(Qpn channel) = 0;

  virtual void set_port(Instant now, Plane plane, bool up) = 0;
};

}  // namespace mrc::endpoint
