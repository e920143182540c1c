// The receiving half of a QP (6.3, 7.5): places writes in any order, completes them in order, and answers.
#pragma once

#include <map>

#include "reference/endpoint/context.hpp"
#include "reference/endpoint/receive_window.hpp"

namespace mrc::endpoint {

class Responder {
 public:
  explicit Responder(Context& context);

  /// What later SACKs say. Each throws Refused if the connection does not allow it.
  void set_penalty(WindowPenalty penalty);
  /// Packets that were sent under a larger window are still accepted.
  void set_mpr(std::uint8_t mpr);

  /// Each takes a packet that has passed the header checks, and queues any replies in the context.
  void handle_request(const Arrival& request);
  void handle_trimmed(const Arrival& request);
  void handle_probe(const Arrival& request) { send_sack(request); }

 private:
  /// What is left to do for a packet once all before it have arrived. An error waits too: a NAK
  /// acknowledges every earlier PSN, so it cannot be sent while one is missing.
  struct Deferred {
    wire::Syndrome outcome = wire::Syndrome::ack;
    bool ends_message = false;
    bool ack_requested = false;
    std::optional<std::uint32_t> immediate;
    bool solicited = false;
    std::uint32_t length = 0;
  };

  /// What became due when cack_psn advanced.
  struct Due {
    bool sack = false;
    bool ack = false;
    std::optional<std::pair<Psn, wire::Syndrome>> nak;
  };

  void accept(const Arrival& arrival);
  Deferred execute(const wire::Packet& request);
  bool length_fits(wire::Opcode opcode, const wire::Write& write) const;
  Due complete_in_order();

  wire::Packet& start_reply(const Arrival& arrival, wire::Opcode opcode, Psn psn);
  std::uint32_t reflected_entropy(const wire::Packet& request) const;
  void send_ack(const Arrival& arrival, Psn psn, wire::Syndrome syndrome);
  void send_sack(const Arrival& arrival);
  void send_nack(const Arrival& arrival, wire::NackReason reason);

  Context& context_;
  const Connection& connection_;
  ReceiveWindow window_;
  std::uint8_t mpr_;
  WindowPenalty penalty_;
  /// By position in the stream, which unlike a PSN never wraps. Packets with nothing to do have no entry.
  std::map<std::uint64_t, Deferred> deferred_;
  std::uint64_t in_order_ = 0;  ///< Packets up to and including cack_psn.
  std::uint32_t held_immediates_ = 0;
  std::uint32_t messages_completed_ = 0;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t sack_trigger_count_ = 0;
};

}  // namespace mrc::endpoint
