// A QP's state machine, RC's: RESET -> INIT -> RTR -> RTS, and from any state to ERROR or RESET.
// It hands each packet to the role that it concerns.
#pragma once

#include <utility>

#include <memory>

#include "reference/endpoint/controls.hpp"
#include "reference/endpoint/counters.hpp"
#include "reference/endpoint/path.hpp"

namespace mrc::endpoint {

struct Arrival;
struct Context;
class EvSet;
struct Nic;
class Requestor;
class Responder;

/// The verbs throw Refused when the state or an argument is wrong, and then change nothing.
class QueuePair {
 public:
  /// Starts in RESET.
  QueuePair(Nic& nic, Qpn qpn, Seed seed);
  ~QueuePair();
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  QpState state() const { return state_; }
  void set_options(const QpOptions& options);
  void to_init();
  /// Takes the whole of `connection`, though the requestor's part waits for RTS.
  void to_rtr(const Connection& connection, const NextHops& next_hops);
  void to_rts();
  /// Takes the requestor's part anew: sq_psn, mpr, max_wimm, retry and the peer's two capabilities.
  void to_rts(const Connection& connection);
  /// Flushes everything outstanding.
  void to_error();
  /// Forgets everything outstanding.
  void to_reset();

  void post_send(const SendRequest& request);
  void post_receive(std::uint64_t id);
  /// Both queues' completions, in the order in which they came about.
  std::vector<Completion> poll_completions();

  /// The controller's and the host's levers, in RTR and RTS.
  void set_ev_denied(const Ev& ev, bool denied);
  void set_penalty(WindowPenalty penalty);
  void set_mpr(std::uint8_t mpr);

  const Counters& counters() const;
  /// These two are empty outside RTR and RTS.
  std::optional<IpAddress> peer() const;
  EvSet* evs();
  /// Empty if the EV is not in the profile.
  std::optional<EvState> ev_state(const Ev& ev) const;
  /// The congestion window in nominal bytes, or 0 outside RTS.
  std::uint64_t window() const;

  void handle_packet(const Arrival& arrival);
  void handle_timeout(Instant now);
  /// One of the endpoint's ports has changed or, with `peer_ports`, one of the peer's.
  void handle_ports(std::optional<PlaneSet> peer_ports = std::nullopt);
  /// Only when the scheduler has this QP as ready.
  std::optional<Outgoing> poll_transmit(Instant now, PlaneSet free);

 private:
  void expect_state(QpState needed) const;
  Responder& responder();
  bool p_key_matches(const wire::Bth& bth) const;
  void dispatch(const Arrival& arrival);
  /// Ends every change: acts on a failure, and tells the scheduler.
  void settle();

  std::unique_ptr<Context> context_;
  Seed seed_;
  QpState state_ = QpState::reset;
  PlaneSet peer_ports_ = all_planes;
  std::unique_ptr<Responder> responder_;  ///< In RTR and RTS.
  std::unique_ptr<Requestor> requestor_;  ///< In RTS.
};

}  // namespace mrc::endpoint
