// A requestor's ACK timer (7.4.1, 7.4.2), while it is the only cause of a retransmission: one packet is open,
// and no reply comes.
#pragma once

#include "conformance/monitor/host/qp_context.hpp"

namespace mrc::monitor {

/// The specification gives no tolerance. A timer may run an eighth short, for a coarse tick, and up to four
/// times as long, which is RC's bound.
constexpr Duration shortest(Duration nominal) {
  return nominal * 7 / 8;
}
constexpr Duration longest(Duration nominal) {
  return 4 * nominal;
}

class TimerModel {
 public:
  explicit TimerModel(QpContext& qp) : qp_(qp) {}

  /// `is_lone`: all before it is acknowledged, and nothing is posted after it.
  void handle_write(const ObservedPacket& write, bool is_lone);
  void handle_reply(const ObservedPacket& reply);
  /// A NACK asks for the latest copy of a packet.
  void handle_nack(Instant now) { nacked_ = now; }
  /// The longest that the next wait may nominally be.
  Duration next_timeout() const;

 private:
  struct Silence {
    Instant start;
    Instant last_copy;
    std::uint32_t resends = 0;
  };

  Duration doubled(std::int64_t times) const;
  void check_longest(const ObservedPacket& write) const;
  void check_shortest(const ObservedPacket& write) const;

  QpContext& qp_;
  std::optional<Silence> silence_;
  std::optional<Instant> last_reply_;
  /// Of the whole QP, whose retry counter may never start again.
  std::uint32_t retries_ = 0;
  std::optional<Instant> nacked_;
  /// The latest copy answered a NACK.
  bool is_afresh_ = false;
};

}  // namespace mrc::monitor
