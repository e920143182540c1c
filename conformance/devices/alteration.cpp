#include "conformance/devices/alteration.hpp"

#include "reference/wire/parse.hpp"

namespace mrc::devices {

wire::Packet Transit::reply(wire::Opcode opcode) const {
  wire::Packet made{packet};
  made.outer.reset();
  std::swap(made.ethernet.src, made.ethernet.dst);
  std::swap(made.ip.src, made.ip.dst);
  made.ip.dscp = codepoints.control;
  made.ip.ecn = wire::Ecn::not_ect;
  made.udp.stated_length.reset();
  made.udp.checksum = 0;
  made.bth = {
      .opcode = opcode, .p_key = packet.bth.p_key, .dqp = qp.connection.peer_qpn, .psn = packet.bth.psn};
  made.body = wire::Opaque{};
  return made;
}

std::optional<wire::Packet> Transit::original(Psn psn) const {
  const auto found = qp.sent.find(psn - qp.connection.sq_psn);
  return found == qp.sent.end() ? std::nullopt
                                : std::optional(wire::parse(found->second.frame, codepoints)->packet);
}

void Transit::resend(Psn psn) {
  if (const std::optional<wire::Packet> copy = original(psn)) {
    replies.emplace_back(*copy).bth.rtx = true;
  }
}

void Transit::pretend_nack(Psn psn, bool rtx) {
  wire::Packet nack = packet;
  nack.bth.opcode = wire::Opcode::nack;
  nack.bth.psn = psn;
  nack.bth.rtx = rtx;
  nack.body = wire::Neth{.nack_reason = wire::NackReason::no_resource, .nack_psn = psn};
  extra.emplace_back(nack, Duration::zero());
}

Alteration operator+(Alteration a, const Alteration& b) {
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  append(a.ingress, b.ingress);
  append(a.egress, b.egress);
  append(a.before_call, b.before_call);
  append(a.after_call, b.after_call);
  append(a.makers, b.makers);
  a.timer_tick = std::max(a.timer_tick, b.timer_tick);
  return a;
}

}  // namespace mrc::devices
