// The sending half of a QP (6.2, 7.4): decides which packet leaves next, and acts on what comes back.
#pragma once

#include <memory>

#include "reference/congestion/controller.hpp"
#include "reference/endpoint/flight.hpp"
#include "reference/endpoint/loss_detector.hpp"
#include "reference/endpoint/prober.hpp"
#include "reference/endpoint/rtt.hpp"
#include "reference/endpoint/send_queue.hpp"

namespace mrc::endpoint {

class Requestor {
 public:
  explicit Requestor(Context& context);

  void post(const SendRequest& request, Bytes data) { queue_.post(request, data); }
  /// Completes every outstanding request as flushed.
  void flush() { queue_.fail(Status::flushed); }

  /// Takes an ACK, NAK, SACK or NACK that has passed the header checks.
  void handle_response(Instant now, const wire::Packet& response);
  void handle_timeout(Instant now);

  /// Whether a packet would leave if all planes were free.
  bool ready() const;
  std::optional<Outgoing> poll_transmit(Instant now, PlaneSet free);
  std::optional<Instant> poll_timeout() const;

  std::uint64_t window() const { return congestion_->window(); }

 private:
  /// What is known of the packet that a SACK or NACK answers.
  struct Trigger {
    std::optional<EvId> ev;
    std::optional<Instant> sent;
  };

  void handle_ack(Psn psn, const wire::Aeth& aeth);
  void handle_sack(Instant now, bool rtx, const wire::Sack& sack);
  void handle_nack(Instant now, bool rtx, const wire::Neth& nack);
  Trigger identify(Index index, bool rtx, std::uint32_t entropy) const;
  Trigger identify_probe(const wire::Sack& sack);
  void skip(Instant now, EvId ev);
  void note_arrivals(Index cack, const wire::Sack& sack);
  void follow_mpr(Index cack, std::uint8_t mpr);
  void declare_lost(Instant now, Index index, Scoreboard::Cause cause);
  void fail(Status status);

  Index index_of(Psn psn) const;
  /// Whether the packet was sent, and its request is not complete.
  bool is_open(Index index) const;
  bool in_psn_range(Index index) const;
  bool busy() const { return queue_.oldest_end().has_value(); }
  std::uint64_t in_flight() const { return flight_.bytes(board_.totals()); }
  bool has_room() const;
  std::optional<Index> next_to_send() const;

  Outgoing make_write(Instant now, Index index, bool again, EvId ev);
  Outgoing send_data(Instant now, Index index, EvId ev);

  Context& context_;
  const Connection& connection_;
  SendQueue queue_;
  Scoreboard board_;
  LossDetector detector_;
  Flight flight_;
  RttMeter rtt_;
  Prober prober_;
  std::uint32_t mtu_;  ///< The nominal size of a full packet.
  std::unique_ptr<congestion::Controller> congestion_;

  std::uint8_t mpr_;
  std::uint32_t qp_retries_ = 0;  ///< NACKs since the first hole last closed.
  Index sacked_cack_ = -1;        ///< The highest cack_psn of any SACK.

  /// Runs while the oldest request has wholly arrived but lacks its transport ACK. Only that completes
  /// a request (7.2.1), so its last packet is sent again to ask for one.
  std::optional<Instant> ack_deadline_;
  bool ack_overdue_ = false;
  std::uint32_t ack_retries_ = 0;
};

}  // namespace mrc::endpoint
