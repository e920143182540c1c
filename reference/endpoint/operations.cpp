#include "reference/endpoint/operations.hpp"

#include "reference/endpoint/rtt.hpp"

namespace mrc::endpoint {
namespace {

using wire::EndpointOp;

/// The waits between announcements start at two base RTTs, and double so many times. They go on until one is
/// answered: a peer that misses a port's return would never use it again.
constexpr std::uint8_t most_doublings = 9;

std::uint16_t id_of(const wire::Packet& packet) {
  return static_cast<std::uint16_t>(raw(packet.bth.psn));
}

void address_endpoint(wire::Bth& bth, wire::Opcode opcode, std::uint16_t id) {
  bth.opcode = opcode;
  bth.dqp = wire::endpoint_qpn;
  bth.psn = Psn(id);
}

}  // namespace

void Operations::queue_request(const Path& path, const IpAddress& peer, Dscp dscp, std::uint16_t id,
                               const wire::Erth& erth) {
  wire::Packet& packet =
      nic_.control[path.ev.plane].emplace_back(packet_on(path, nic_.settings, peer, dscp)).packet;
  address_endpoint(packet.bth, wire::Opcode::endpoint_request, id);
  packet.body = erth;
}

void Operations::post_probe(Instant now, const EvProbe& probe) {
  expect_within("the probe's plane", raw(probe.ev.plane), 0, nic_.settings.macs.size() - 1);
  check_addresses(nic_.settings, probe.peer);
  const wire::Erth erth =
      probe.port_status
          ? wire::Erth{.op = EndpointOp::port_status, .port_status_mask = *probe.port_status}
          : wire::Erth{
                .op = EndpointOp::ev_probe, .tx_timestamp = timestamp(now), .ftype = wire::ftype_timestamp};
  queue_request(make_path(probe.ev, probe.format, probe.id % EvProfile::max_evs, probe.next_hop), probe.peer,
                probe.dscp, probe.id, erth);
  probes_[{probe.peer, erth.op, probe.id}] = now;
}

void Operations::announce_ports(Instant now, const IpAddress& peer) {
  announcements_[peer] = {.id = next_id_++, .again_at = now};
}

std::optional<PlaneSet> Operations::handle_request(const Arrival& request, const wire::Erth& erth) {
  const Settings& settings = nic_.settings;
  const bool status = erth.op == EndpointOp::port_status;
  if (!status && (erth.op != EndpointOp::ev_probe || !settings.readings.has(Reading::ev_probes_answered))) {
    return std::nullopt;
  }
  const wire::Packet& packet = request.packet;
  const Dscp dscp = !status && settings.readings.has(Reading::answers_as_data) ? packet.ip.dscp
                                                                               : settings.codepoints.control;
  wire::Packet& reply = queue_reply(nic_, request, paths_to_(packet.ip.src), dscp);
  address_endpoint(reply.bth, wire::Opcode::endpoint_response, id_of(packet));
  reply.body = wire::Eeth{.is_short = settings.readings.has(Reading::eeth_32),
                          .op = erth.op,
                          .tx_timestamp = request_timestamp(packet).value_or(0)};
  return status ? std::optional(PlaneSet(erth.port_status_mask) >> settings.first_port_number) : std::nullopt;
}

void Operations::handle_response(const Arrival& response, const wire::Eeth& eeth) {
  const IpAddress& peer = response.packet.ip.src;
  const std::uint16_t id = id_of(response.packet);
  const bool status = eeth.op == EndpointOp::port_status;
  if (status) {
    if (const auto found = announcements_.find(peer);
        found != announcements_.end() && found->second.id == id) {
      announcements_.erase(found);
    }
  }
  if (const auto probe =
          probes_.extract({peer, status ? EndpointOp::port_status : EndpointOp::ev_probe, id})) {
    const RttMeter meter({}, status ? RttMeter::Echo::service_time : RttMeter::Echo::timestamp);
    const Duration rtt = *meter.sample(response.time, eeth.tx_timestamp, probe.mapped());
    answers_.push_back({id, response.plane, rtt, rtt != response.time - probe.mapped()});
  }
}

void Operations::handle_timeout(Instant now) {
  const Settings& settings = nic_.settings;
  const PlaneSet up = nic_.ports_up & all_planes >> (max_planes - settings.macs.size());
  const auto mask = static_cast<std::uint32_t>((up << settings.first_port_number).to_ulong());
  for (auto entry = announcements_.begin(); entry != announcements_.end();) {
    auto& [peer, announcement] = *entry;
    if (announcement.again_at <= now) {
      EvSet* evs = paths_to_(peer);
      if (const std::optional<EvId> ev = evs != nullptr ? evs->next(up) : std::nullopt) {
        queue_request(evs->path(*ev), peer, settings.codepoints.control, announcement.id,
                      {.op = EndpointOp::port_status, .port_status_mask = mask});
      }
      announcement.again_at = now + settings.nscc.base_rtt * (2 << announcement.doublings);
      announcement.doublings = std::min<std::uint8_t>(announcement.doublings + 1, most_doublings);
    }
    entry = paths_to_(peer) != nullptr ? std::next(entry) : announcements_.erase(entry);
  }
}

std::optional<Instant> Operations::poll_timeout() const {
  std::optional<Instant> deadline;
  for (const auto& [peer, announcement] : announcements_) {
    deadline = earliest(deadline, announcement.again_at);
  }
  return deadline;
}

}  // namespace mrc::endpoint
