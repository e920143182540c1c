#include "reference/endpoint/context.hpp"

namespace mrc::endpoint {

wire::Packet& queue_reply(Nic& nic, const Arrival& request, const EvSet* evs, Dscp dscp) {
  const wire::Packet& packet = request.packet;
  const bool source_routed = evs != nullptr && is_srv6(evs->path(EvId{}).format);
  const Path path =
      source_routed ? evs->for_reply(request.plane, entropy_of(packet)) : path_back(packet, request.plane);
  Outgoing& reply =
      nic.control[path.ev.plane].emplace_back(packet_on(path, nic.settings, packet.ip.src, dscp));
  if (nic.settings.service_time && !has_private_timestamp(packet)) {
    reply.serving_since = request.time - nic.settings.port_time;
  }
  return reply.packet;
}

}  // namespace mrc::endpoint
