// A requestor's reliability probes (7.4.6): when one is due, and which one a SACK answers.
//
// There are three reasons to send one: packets are outstanding and nothing is heard, so that loss detection
// lacks evidence; a path is bad and may have recovered (9.3.1); or NSCC is to learn the base RTT.
#pragma once

#include "reference/endpoint/context.hpp"

namespace mrc::endpoint {

class Prober {
 public:
  struct Sent {
    EvId ev;
    Instant time;
  };

  explicit Prober(Context& context);

  /// A packet left or newly arrived. With none `outstanding` there is no silence to break.
  void handle_progress(Instant now, bool outstanding, Duration patience);
  /// A packet that left on `ev` at `sent` was lost.
  void handle_loss(Instant now, EvId ev, Instant sent, Duration patience);
  /// The probe that `sack` answers, if it is a recent one that was not answered before.
  std::optional<Sent> handle_answer(const wire::Sack& sack);
  /// A SACK or NACK has come, so the peer is there.
  void handle_feedback();

  void handle_timeout(Instant now);
  std::optional<Instant> poll_timeout() const;
  bool ready() const;
  /// `window` is the congestion window in packets.
  std::optional<Outgoing> poll_transmit(Instant now, PlaneSet free, Duration patience, std::uint64_t window);

 private:
  Duration longest_wait() const { return ack_timeout(context_.connection.retry.timeout) / 2; }
  Outgoing make_probe(Instant now, EvId ev, bool as_control);

  Context& context_;
  /// The wait for the next probe into silence. It doubles while they bring no progress.
  Duration silence_{};
  std::optional<Instant> silence_ends_;
  bool silence_due_ = false;
  /// Under heavy congestion every path seems bad, so they get no more probes than the window has packets.
  std::optional<Instant> resting_until_;
  enum class BaseRtt : std::uint8_t { waiting, due, done } base_rtt_;

  std::uint16_t next_id_ = 0;
  std::deque<std::optional<Sent>> recent_;  ///< The last has the id before `next_id_`.
};

}  // namespace mrc::endpoint
