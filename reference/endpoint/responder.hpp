// The receiving half of a QP (6.3, 7.5): places writes in any order, completes them in order, and answers.
#pragma once

#include <map>

#include "reference/endpoint/context.hpp"
#include "reference/endpoint/receive_window.hpp"

namespace mrc::endpoint {

class Responder {
 public:
  Responder(Context& context, const Connection& connection);

  /// Each takes a packet that has passed the header checks, and queues any replies in the context.
  void handle_request(Plane plane, const wire::Packet& request);
  void handle_trimmed(Plane plane, const wire::Packet& request);
  void handle_probe(Plane plane, const wire::Packet& request);

 private:
  /// What is left to do for a packet once all before it have arrived. An error waits too: a NAK
  /// acknowledges every earlier PSN, so it cannot be sent while one is missing.
  struct Deferred {
    wire::Syndrome outcome = wire::Syndrome::ack;
    bool ends_message = false;
    bool ack_requested = false;
    std::optional<std::uint32_t> immediate;
  };

  /// What became due when cack_psn advanced.
  struct Due {
    bool sack = false;
    bool ack = false;
    std::optional<std::pair<Psn, wire::Syndrome>> nak;
  };

  void accept(Plane plane, const wire::Packet& request);
  Deferred execute(const wire::Packet& request);
  bool length_fits(wire::Opcode opcode, const wire::Write& write) const;
  Due complete_in_order();

  wire::Packet& queue_reply(Plane plane, const wire::Packet& request, wire::Opcode opcode, Psn psn);
  void send_ack(Plane plane, const wire::Packet& request, Psn psn, wire::Syndrome syndrome);
  void send_sack(Plane plane, const wire::Packet& request);
  void send_nack(Plane plane, const wire::Packet& request, wire::NackReason reason);

  Context& context_;
  Connection connection_;
  ReceiveWindow window_;
  /// By position in the stream, which unlike a PSN never wraps. Packets with nothing to do have no entry.
  std::map<std::uint64_t, Deferred> deferred_;
  std::uint64_t in_order_ = 0;  ///< Packets up to and including cack_psn.
  std::uint32_t held_immediates_ = 0;
  std::uint32_t messages_completed_ = 0;
  std::uint64_t received_bytes_ = 0;
  std::uint64_t sack_trigger_count_ = 0;
};

}  // namespace mrc::endpoint
