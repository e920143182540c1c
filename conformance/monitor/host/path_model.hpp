// The EVs and planes that a requestor's writes take (7.4.3, 9.3).
#pragma once

#include "conformance/monitor/host/qp_context.hpp"

namespace mrc::monitor {

/// The EV that a packet carries, if its format is `format`. Its plane is 0.
Ev ev_of(const wire::Packet& packet, EvFormat format);

class PathModel {
 public:
  /// So many packets of a QP that has had no cause to leave an EV show whether it sprays.
  static constexpr std::uint32_t telling = 256;

  explicit PathModel(QpContext& qp) : qp_(qp) {}

  void set_denied(const Ev& ev, bool denied);
  void handle_write(const ObservedPacket& write);
  void handle_reply(const ObservedPacket& reply);
  void handle_state(const Ev& ev, EvState state);

 private:
  using EvValue = decltype(Ev::value);

  bool is_calm() const;
  void check_listed(const ObservedPacket& write, const EvProfile& profile);
  void check_generated(const ObservedPacket& write, const EvProfile& profile);
  void check_spraying(const ObservedPacket& write);

  QpContext& qp_;
  std::map<EvValue, Instant> denied_;
  std::map<EvValue, std::uint16_t> planes_;

  std::optional<Instant> first_write_;
  std::bitset<telling> first_writes_;
  std::set<std::pair<std::uint16_t, EvValue>> paths_;
};

}  // namespace mrc::monitor
