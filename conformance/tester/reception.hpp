// What the tester, as a correct responder, has received on one QP, and the replies that say so.
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::tester {

/// A position counts the QP's packets from 0.
class Reception {
 public:
  /// `bench` and `connection` outlive it.
  Reception(Bench& bench, const Connection& connection, Qpn device_qpn)
      : bench_(bench), connection_(connection), device_qpn_(device_qpn) {}

  Psn psn(std::int64_t position) const { return connection_.sq_psn + position; }
  std::int64_t position_of(Psn of) const { return in_order_ + (of - psn(in_order_)); }
  /// The position of the first hole, and the messages that end before it.
  std::int64_t in_order() const { return in_order_; }
  std::uint32_t messages() const { return messages_; }
  bool has(std::int64_t position) const { return position < in_order_ || beyond_.contains(position); }
  std::size_t out_of_order() const { return beyond_.size(); }

  /// Returns whether an ACK is due.
  bool take_in(const wire::Packet& write);

  /// For a write or a probe. The bitmap starts at `base`, or else reaches the highest arrival.
  wire::Packet make_sack(const Record& request, Plane plane,
                         std::optional<std::int64_t> base = std::nullopt) const;
  wire::Packet make_nack(const Record& write, wire::NackReason reason, Plane plane) const;
  wire::Packet make_ack(Psn acknowledged, wire::Aeth aeth, Plane plane) const;

 private:
  struct Arrived {
    bool asks_for_ack;
    bool ends_message;
  };

  wire::Packet make_reply(wire::Opcode opcode, Psn psn, Plane plane) const;

  Bench& bench_;
  const Connection& connection_;
  Qpn device_qpn_;
  std::int64_t in_order_ = 0;
  std::map<std::int64_t, Arrived> beyond_;
  std::uint32_t messages_ = 0;
  std::uint64_t bytes_ = 0;
};

/// The answer to one of the device's endpoint requests.
wire::Packet make_response(Bench& bench, const Record& request, Plane plane, bool reports_service_time);

}  // namespace mrc::tester
