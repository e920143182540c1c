#include "reference/endpoint/endpoint.hpp"

#include <fmt/core.h>

#include "reference/wire/encode.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::endpoint {
namespace {

/// QPNs below this are left for special uses, such as 2 for endpoint operations.
constexpr std::uint32_t first_qpn = 0x100;
constexpr std::uint32_t multicast_qpn = 0xFFFFFF;

/// RC's checks that need no QP (6.3.1). A trim loses the iCRC and may leave the IP header stale; its UDP
/// length, like a NACK's, is not its own.
bool passes_header_checks(const wire::Parsed& parsed) {
  const wire::Packet& packet = parsed.packet;
  if (!is_mrc(packet.bth.opcode) || packet.bth.tver != 0) {
    return false;
  }
  return parsed.is_trimmed() || ((!packet.udp.stated_length || packet.bth.opcode == wire::Opcode::nack) &&
                                 parsed.ip_checksum_valid() && parsed.icrc() == wire::IcrcStatus::valid);
}

}  // namespace

Endpoint::Endpoint(Settings settings, Seed seed)
    : settings_(std::move(settings)), random_(seed), memory_(derive(seed, "keys")) {}

Qpn Endpoint::create_qp() {
  while (true) {
    const Qpn qpn{first_qpn + random_.below(multicast_qpn - first_qpn)};
    if (qps_.try_emplace(qpn, Context{settings_, memory_, control_, qpn}, Seed{random_.next()}).second) {
      return qpn;
    }
  }
}

QueuePair& Endpoint::qp(Qpn qpn) {
  const auto found = qps_.find(qpn);
  if (found == qps_.end()) {
    throw Refused(fmt::format("there is no QP {}", raw(qpn)));
  }
  return found->second;
}

void Endpoint::destroy_qp(Qpn qpn) {
  qp(qpn);
  qps_.erase(qpn);
}

void Endpoint::handle_frame(Instant now, Plane plane, Bytes frame) {
  const wire::Result<wire::Parsed> parsed = wire::parse(frame, settings_.codepoints);
  if (!parsed) {
    return;
  }
  wire::Packet packet = parsed->packet;
  if (packet.ethernet.dst != settings_.macs.at(raw(plane)) || packet.ip.dst != settings_.address ||
      packet.udp.dport != settings_.udp_port || !passes_header_checks(*parsed)) {
    return;
  }
  // Switches mark the outer header; decapsulation carries the mark inward (RFC 6040).
  if (packet.outer && packet.outer->ip.ecn == wire::Ecn::ce) {
    packet.ip.ecn = wire::Ecn::ce;
  }

  const wire::Opcode opcode = packet.bth.opcode;
  if (opcode == wire::Opcode::endpoint_request || opcode == wire::Opcode::endpoint_response) {
    if (const auto* erth = packet.as<wire::Erth>(); erth != nullptr && packet.bth.dqp == wire::endpoint_qpn) {
      handle_endpoint_request(plane, packet, *erth);
    }
  } else if (const auto found = qps_.find(packet.bth.dqp); found != qps_.end()) {
    found->second.handle_packet(now, plane, packet);
  }
}

/// 7.4.7 and 7.4.8.
void Endpoint::handle_endpoint_request(Plane plane, const wire::Packet& request, const wire::Erth& erth) {
  const bool answered =
      erth.op == wire::EndpointOp::port_status ||
      (erth.op == wire::EndpointOp::ev_probe && settings_.readings.has(Reading::ev_probes_answered));
  if (!answered) {
    return;
  }
  wire::Packet& reply = control_.emplace_back(reply_to(request, plane, settings_)).packet;
  reply.bth.opcode = wire::Opcode::endpoint_response;
  reply.bth.dqp = wire::endpoint_qpn;
  reply.bth.psn = Psn(raw(request.bth.psn) & 0xFFFFU);
  reply.body = wire::Eeth{.is_short = settings_.readings.has(Reading::eeth_32),
                          .op = erth.op,
                          .tx_timestamp = request_timestamp(request).value_or(0)};
}

void Endpoint::handle_timeout(Instant now) {
  for (auto& [qpn, pair] : qps_) {
    pair.handle_timeout(now);
  }
}

std::optional<Instant> Endpoint::poll_timeout() const {
  std::optional<Instant> deadline;
  for (const auto& [qpn, pair] : qps_) {
    deadline = earliest(deadline, pair.poll_timeout());
  }
  return deadline;
}

std::optional<Plane> Endpoint::poll_transmit(Instant now, Buffer& frame) {
  const std::optional<Outgoing> outgoing = next_outgoing(now);
  if (!outgoing) {
    return std::nullopt;
  }
  encode(outgoing->packet, frame);
  return outgoing->plane;
}

std::optional<Outgoing> Endpoint::next_outgoing(Instant now) {
  if (!control_.empty()) {
    const Outgoing reply = control_.front();
    control_.pop_front();
    return reply;
  }
  auto turn = qps_.upper_bound(last_served_);
  for (std::size_t asked = 0; asked < qps_.size(); ++asked, ++turn) {
    if (turn == qps_.end()) {
      turn = qps_.begin();
    }
    if (auto request = turn->second.poll_transmit(now)) {
      last_served_ = turn->first;
      return request;
    }
  }
  return std::nullopt;
}

}  // namespace mrc::endpoint
