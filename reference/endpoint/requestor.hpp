// The sending half of a QP (6.2, 7.4): decides which packet leaves next, and acts on what comes back.
#pragma once

#include "reference/endpoint/ev_set.hpp"
#include "reference/endpoint/scoreboard.hpp"
#include "reference/endpoint/send_queue.hpp"

namespace mrc::endpoint {

class Requestor {
 public:
  Requestor(Context& context, const Connection& connection, MacAddress next_hop, Seed seed);

  void post(const SendRequest& request, Bytes data) { queue_.post(request, data); }
  /// Completes every outstanding request as flushed.
  void flush() { queue_.fail(Status::flushed); }

  /// Takes an ACK, NAK, SACK or NACK that has passed the header checks.
  void handle_response(Instant now, const wire::Packet& response);
  void handle_timeout(Instant now);

  std::optional<Outgoing> poll_transmit(Instant now);
  std::optional<Instant> poll_timeout() const;

 private:
  /// A timer that, when it runs out, makes one packet due.
  struct Alarm {
    std::optional<Instant> deadline;
    bool due = false;
  };

  void handle_ack(Psn psn, const wire::Aeth& aeth);
  void handle_sack(const wire::Sack& sack);
  void handle_nack(const wire::Bth& bth, const wire::Neth& nack);
  void declare_lost(Index index, bool nacked);
  void fail(Status status);

  Index index_of(Psn psn) const;
  /// Whether the packet was sent, and its request is not complete.
  bool is_open(Index index) const;
  bool in_psn_range(Index index) const;
  bool window_open() const { return board_.bytes_in_flight() < context_.settings.window_bytes; }
  void restart_probe_timer(Instant now);

  wire::Packet make_packet(wire::Entropy entropy) const;
  wire::Packet make_write(Instant now, Index index, bool again, wire::Entropy entropy) const;
  wire::Packet make_probe(Instant now);
  wire::Packet send_data(Instant now, Index index);

  Context& context_;
  Connection connection_;
  MacAddress next_hop_;
  SendQueue queue_;
  Scoreboard board_;
  EvSet evs_;

  /// Runs while the oldest request has wholly arrived but lacks its transport ACK. Only that completes
  /// a request (7.2.1), so its last packet is sent again to ask for one.
  Alarm ack_alarm_;
  std::uint32_t ack_retries_ = 0;
  /// Runs while packets are outstanding and nothing is heard.
  Alarm probe_alarm_;
  std::uint16_t next_probe_id_ = 0;
};

}  // namespace mrc::endpoint
