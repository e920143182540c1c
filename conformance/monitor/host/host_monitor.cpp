// Hands each frame to its QP's model and to the rules. host_calls.cpp does the same for calls.
#include "conformance/monitor/host/host_monitor.hpp"

#include <fmt/format.h>

#include "reference/wire/text.hpp"

namespace mrc::monitor {
namespace {

bool is_operation(wire::Opcode opcode) {
  return opcode == wire::Opcode::endpoint_request || opcode == wire::Opcode::endpoint_response;
}

bool is_transport(wire::Opcode opcode) {
  return raw(opcode) < raw(wire::Opcode::endpoint_request);
}

bool is_same_partition(std::uint16_t a, std::uint16_t b) {
  return ((a ^ b) & 0x7FFF) == 0;
}

MonitorConfig at_host(MonitorConfig config, const IpAddress& host) {
  config.at = config.device = host;
  config.complete = config.active = true;
  return config;
}

}  // namespace

Owed QpModel::owed() const {
  if (context.is_spoiled) {
    return {};
  }
  Owed all = responder.owed();
  const Owed sending = requestor.owed();
  all.completions = all.completions || sending.completions;
  all.error_state = all.error_state || (context.doom && !context.is_in_error);
  return all;
}

HostMonitor::HostMonitor(HostFacts facts, MonitorConfig config)
    : facts_(std::move(facts)),
      udp_port_(facts_.udp_port),
      frames_(at_host(config, facts_.address)),
      memory_(checks_, config.reply) {}

QpModel* HostMonitor::find(Qpn qpn) {
  const auto found = qps_.find(qpn);
  return found != qps_.end() ? found->second.get() : nullptr;
}

void HostMonitor::spoil_all() {
  for (const auto& [qpn, qp] : qps_) {
    qp->context.spoil();
  }
}

void HostMonitor::handle(ObservedPacket& seen) {
  now_ = std::max(now_, seen.time);
  frames_.place(seen);
  seen.icrc_valid = !seen.error && !seen.trimmed && seen.parsed.icrc() == wire::IcrcStatus::valid;
  seen.sender_judged ? handle_sent(seen) : handle_received(seen);
}

/// RC's checks (6.3.1).
std::optional<std::string_view> HostMonitor::header_fault(const ObservedPacket& seen) const {
  const wire::Bth& bth = seen.bth();
  if (!seen.trimmed && !seen.icrc_valid) {
    return "has a wrong iCRC";
  }
  if (bth.tver != 0) {
    return "has another tver than 0";
  }
  if (is_transport(bth.opcode) && !is_same_partition(bth.p_key, facts_.p_key)) {
    return "has another P_Key than its QP";
  }
  return std::nullopt;
}

void HostMonitor::handle_received(ObservedPacket& seen) {
  const wire::Opcode opcode = seen.bth().opcode;
  const FrameNumber frame = seen.origin.frame;
  if (seen.error) {
    spoil_all();
    return;
  }
  const std::optional<std::string_view> fault = header_fault(seen);
  const auto reason = [&](RequirementId requirement) { return Void{requirement, *fault, frame}; };
  if (is_operation(opcode)) {
    if (seen.as<wire::Erth>() != nullptr && seen.bth().dqp == wire::endpoint_qpn) {
      operations_.handle_request(seen, fault ? std::optional(reason("MRC-6.3.1-1")) : std::nullopt,
                                 !qps_.empty());
    }
    if (!fault) {
      frames_.handle(seen);
    }
    return;
  }

  QpModel* qp = find(seen.bth().dqp);
  if (qp == nullptr || seen.packet().ip.src != qp->context.terms.peer_address ||
      seen.packet().ip.dst != facts_.address) {
    memory_.forbid(seen, {"MRC-6.3.1-1", "is for no QP that is connected to its sender", frame});
    return;
  }
  QpContext& context = qp->context;
  if (fault) {
    is_reply(opcode) ? qp->requestor.handle_void(seen, reason("MRC-6.2.4-3"))
                     : qp->responder.handle_void(seen, reason("MRC-6.3.1-1"));
    return;
  }
  // What becomes of these is the business of the case that sends them.
  if (seen.packet().udp.dport != udp_port_ ||
      (!is_transport(opcode) && seen.bth().p_key != facts_.control_p_key) ||
      (is_reply(opcode) && seen.trimmed)) {
    context.excuse();
  }
  seen.peer_fair = is_reply(opcode) ? context.out.is_fair : context.in.is_fair;
  if (is_reply(opcode) ? !seen.trimmed && qp->requestor.handle_reply(seen)
                       : qp->responder.handle_request(seen)) {
    frames_.handle(seen);
  }
}

void HostMonitor::check_addressing(const ObservedPacket& seen, bool is_known) {
  const wire::Bth& bth = seen.bth();
  const FrameNumber frame = seen.origin.frame;
  // A packet may be left over from a QP of the case before.
  if (!is_known) {
    checks_.expect(is_transport(bth.opcode) ? RequirementId("MRC-6.2.2.1-4")
                                            : (is_reply(bth.opcode) ? RequirementId("MRC-7.5.1.1-1")
                                                                    : RequirementId("MRC-7.5.5.7-1")),
                   false, [&] {
                     return Claim{"bth.dqp of a " + to_string(bth.opcode), "the peer's QPN of a QP",
                                  fmt::to_string(raw(bth.dqp)), frame};
                   });
    spoil_all();
  }
  if (is_transport(bth.opcode)) {
    checks_.expect("MRC-6.2.2.1-4", is_same_partition(bth.p_key, facts_.p_key), [&] {
      return Claim{"bth.p_key of a write or an ACK", fmt::format("the profile's {:#06x}", facts_.p_key),
                   fmt::format("{:#06x}", bth.p_key), frame, Evidence::conclusive};
    });
  } else {
    checks_.expect("MRC-7.5.5.3-3", is_same_partition(bth.p_key, facts_.control_p_key), [&] {
      return Claim{"bth.p_key of a control packet",
                   fmt::format("the profile's control_p_key, {:#06x}", facts_.control_p_key),
                   fmt::format("{:#06x}", bth.p_key), frame, Evidence::conclusive};
    });
  }
}

/// Tools that capture rewrite lengths, so only a record that was made at the host is held to these.
void HostMonitor::check_framing(const ObservedPacket& seen) {
  const wire::Packet& packet = seen.packet();
  const wire::Opcode opcode = packet.bth.opcode;
  const auto expect_equal = [&](const char* field, std::size_t expected, std::size_t observed) {
    checks_.expect("MRC-6.2.2.1-4", expected == observed, [&] {
      return Claim{fmt::format("{}, with opcode {}", field, to_string(opcode)), fmt::to_string(expected),
                   fmt::to_string(observed), seen.origin.frame, Evidence::conclusive};
    });
  };
  if (packet.udp.stated_length && opcode != wire::Opcode::nack) {
    expect_equal("The UDP length", wire::datagram_size(packet), *packet.udp.stated_length);
  }
  if (opcode == wire::Opcode::ack) {
    expect_equal("bth.pad", 0, packet.bth.pad);
  } else if (is_operation(opcode)) {
    expect_equal("bth.tver", 0, packet.bth.tver);
  }
}

/// A switch may rewrite the outer DSCP.
void HostMonitor::check_outer_class(const ObservedPacket& seen) {
  if (const wire::Packet& packet = seen.packet(); packet.outer && facts_.bare_cable) {
    checks_.expect("MRC-9.3.5-4", packet.outer->ip.dscp == packet.ip.dscp, [&] {
      return Claim{"DSCP of the outer header", fmt::format("{}, as in the inner one", raw(packet.ip.dscp)),
                   fmt::to_string(raw(packet.outer->ip.dscp)), seen.origin.frame, Evidence::conclusive};
    });
  }
}

/// Only counts are compared, since the rig may list the planes in another order, and the text numbers no
/// ports.
void HostMonitor::check_ports(const ObservedPacket& seen) {
  const int ports = facts_.device.knows_ports() ? facts_.device.controller->ports : 32;
  if (const auto* erth = seen.as<wire::Erth>();
      erth != nullptr && erth->op == wire::EndpointOp::port_status) {
    checks_.expect(
        "MRC-7.4.8-2", erth->port_status_mask != 0 && std::popcount(erth->port_status_mask) <= ports, [&] {
          return Claim{"erth.port_status_mask", "a bit for each port that is up, like the one that sent this",
                       fmt::format("{:#x}", erth->port_status_mask), seen.origin.frame, Evidence::conclusive};
        });
  }
  if (!disabled_.empty() && is_write(seen.bth().opcode) &&
      seen.time - port_changed_ >= frames_.results().config().reply / 4 &&
      planes_in_use_.insert(seen.interface).second) {
    checks_.expect("MRC-9.3.2.1-1", std::ssize(planes_in_use_) + std::ssize(disabled_) <= ports, [&] {
      return Claim{"Planes with data while a port is disabled",
                   fmt::format("at most {}", ports - std::ssize(disabled_)),
                   fmt::to_string(planes_in_use_.size()), seen.origin.frame, Evidence::conclusive};
    });
  }
}

void HostMonitor::handle_sent(ObservedPacket& seen) {
  const wire::Opcode opcode = seen.bth().opcode;
  if (!seen.icrc_valid || seen.as<wire::Opaque>() != nullptr) {
    spoil_all();
    operations_.excuse();
    frames_.handle(seen);
    return;
  }
  check_framing(seen);
  check_outer_class(seen);
  check_ports(seen);
  if (is_operation(opcode)) {
    seen.alone = seen.as<wire::Eeth>() != nullptr && !operations_.handle_response(seen);
    frames_.handle(seen);
    return;
  }

  const auto entry = by_peer_.find(seen.bth().dqp);
  check_addressing(seen, entry != by_peer_.end());
  QpModel* qp = entry != by_peer_.end() ? entry->second : nullptr;
  seen.alone =
      qp == nullptr || (is_reply(opcode) ? !qp->responder.handle_reply(seen) : qp->context.is_spoiled);
  const bool had_gap = frames_.results().has_gap();
  frames_.handle(seen);
  if (had_gap != frames_.results().has_gap()) {
    spoil_all();
  } else if (!seen.alone && is_request(opcode)) {
    qp->requestor.handle_request(seen);
  }
}

void HostMonitor::give_up(Qpn qpn, Vantage role, Instant now) {
  now_ = std::max(now_, now);
  QpModel& qp = *qps_.at(qpn);
  QpContext& context = qp.context;
  if (context.is_spoiled) {
    return;
  }
  if (role == Vantage::requestor || qp.is_over()) {
    qp.requestor.give_up();
  }
  if (context.doom) {
    context.require(context.doom->requirement, context.is_in_error, [&] {
      return Claim{"State of the QP afterwards", "error", "another", context.doom->frame};
    });
  }
  if (role == Vantage::responder || qp.is_over()) {
    qp.responder.give_up();
  }
}

std::optional<FrameNumber> HostMonitor::take_blamed() {
  const std::optional<FrameNumber> by_model = checks_.take_blamed();
  const std::optional<FrameNumber> by_silence = frames_.results().take_unanswered();
  return by_silence ? by_silence : by_model;
}

bool HostMonitor::has_exercised(RequirementId requirement) const {
  return checks_.has_held(requirement) || frames_.results().has_held(requirement);
}

/// A retransmission that has only just come may have overtaken its first transmission, and is let go.
std::vector<RuleResult> HostMonitor::finish() {
  spoil_all();
  return frames_.finish();
}

void HostMonitor::note_loss() {
  frames_.results().note_gap("the tester's own port lost frames");
}

}  // namespace mrc::monitor
