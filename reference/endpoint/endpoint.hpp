// The reference MRC endpoint: the protocol logic of one NIC, in both roles.
//
// It opens no socket, reads no clock and has no switch for a defect. Frames and time come in through
// `handle_*`, frames and deadlines go out through `poll_*`, and the same seed and inputs give the same
// outputs. Read `Endpoint` first, then `QueuePair`.
#pragma once

#include <map>

#include "reference/endpoint/queue_pair.hpp"

namespace mrc::endpoint {

/// After any input (a frame, a timeout or a verb), call poll_transmit() whenever the link can take a frame,
/// until it has none. Then call handle_timeout() no earlier than poll_timeout().
class Endpoint {
 public:
  Endpoint(Settings settings, Seed seed);
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;

  const Settings& settings() const { return settings_; }
  MemoryTable& memory() { return memory_; }

  /// The QP is in RESET.
  Qpn create_qp();
  /// These two throw Refused if there is no such QP.
  QueuePair& qp(Qpn qpn);
  void destroy_qp(Qpn qpn);

  /// Takes any bytes. A frame that is not a valid MRC packet for this endpoint is dropped.
  void handle_frame(Instant now, Plane plane, Bytes frame);
  void handle_timeout(Instant now);

  /// Writes the next frame into `frame` and returns its plane. Replies go first; QPs then take turns.
  std::optional<Plane> poll_transmit(Instant now, Buffer& frame);
  std::optional<Instant> poll_timeout() const;

 private:
  void handle_endpoint_request(Plane plane, const wire::Packet& request, const wire::Erth& erth);
  std::optional<Outgoing> next_outgoing(Instant now);

  Settings settings_;
  Random random_;
  MemoryTable memory_;
  std::deque<Outgoing> control_;
  std::map<Qpn, QueuePair> qps_;
  Qpn last_served_{};
};

}  // namespace mrc::endpoint
