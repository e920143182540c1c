// A QP's state machine, RC's: RESET -> INIT -> RTR -> RTS, and from any state to ERROR or RESET.
// It hands each packet to the role that it concerns.
#pragma once

#include "reference/endpoint/requestor.hpp"
#include "reference/endpoint/responder.hpp"

namespace mrc::endpoint {

/// The verbs throw Refused when the state or an argument is wrong, and then change nothing.
class QueuePair {
 public:
  /// Starts in RESET.
  QueuePair(Context context, Seed seed) : context_(std::move(context)), seed_(seed) {}
  QueuePair(const QueuePair&) = delete;
  QueuePair& operator=(const QueuePair&) = delete;

  QpState state() const { return state_; }
  void to_init();
  /// Uses the responder's part of `connection`.
  void to_rtr(const Connection& connection);
  /// Uses the requestor's part. `next_hop` is the MAC address of the peer, or of the router towards it.
  void to_rts(const Connection& connection, MacAddress next_hop);
  /// Flushes everything outstanding.
  void to_error();
  /// Forgets everything outstanding.
  void to_reset();

  void post_send(const SendRequest& request);
  void post_receive(std::uint64_t id);
  /// Both queues' completions, in the order in which they came about.
  std::vector<Completion> poll_completions();

  void handle_packet(Instant now, Plane plane, const wire::Packet& packet);
  void handle_timeout(Instant now);
  std::optional<Outgoing> poll_transmit(Instant now);
  std::optional<Instant> poll_timeout() const;

 private:
  void expect_state(QpState needed) const;
  bool p_key_matches(const wire::Bth& bth) const;
  void dispatch(Instant now, Plane plane, const wire::Packet& packet);

  Context context_;
  Seed seed_;
  QpState state_ = QpState::reset;
  IpAddress peer_address_;
  std::optional<Responder> responder_;  ///< In RTR and RTS.
  std::optional<Requestor> requestor_;  ///< In RTS.
};

}  // namespace mrc::endpoint
