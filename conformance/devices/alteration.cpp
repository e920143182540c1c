#include "conformance/devices/alteration.hpp"

namespace mrc::devices {

wire::Packet Transit::reply(wire::Opcode opcode) const {
  wire::Packet made{packet};
  std::swap(made.ethernet.src, made.ethernet.dst);
  std::swap(made.ip.src, made.ip.dst);
  made.ip.dscp = codepoints.control;
  made.ip.ecn = wire::Ecn::not_ect;
  made.udp.stated_length.reset();
  made.bth = {
      .opcode = opcode, .p_key = packet.bth.p_key, .dqp = qp.connection.peer_qpn, .psn = packet.bth.psn};
  made.body = wire::Opaque{};
  return made;
}

Alteration operator+(Alteration a, const Alteration& b) {
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  append(a.ingress, b.ingress);
  append(a.egress, b.egress);
  append(a.before_call, b.before_call);
  append(a.after_call, b.after_call);
  a.timer_tick = std::max(a.timer_tick, b.timer_tick);
  return a;
}

}  // namespace mrc::devices
