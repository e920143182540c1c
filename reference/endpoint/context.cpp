#include "reference/endpoint/context.hpp"

#include "reference/wire/feedback.hpp"

namespace mrc::endpoint {

Outgoing reply_to(const wire::Packet& request, Plane plane, const Settings& settings) {
  wire::Packet reply;
  reply.ethernet = {.dst = request.ethernet.src, .src = settings.macs.at(raw(plane)), .vlan = settings.vlan};
  reply.ip = {.src = settings.address, .dst = request.ip.src, .dscp = settings.codepoints.control};
  reply.udp.dport = settings.udp_port;
  set_entropy(reply, entropy_of(request));
  reply.bth.p_key = settings.control_p_key;
  return {plane, reply};
}

}  // namespace mrc::endpoint
