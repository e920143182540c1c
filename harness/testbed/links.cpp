#include "harness/testbed/links.hpp"

#include <fmt/format.h>

namespace mrc::testbed {

using namespace std::chrono_literals;

void examine_links(ports::LiveLink& link, Duration patience, const std::function<std::string(Plane)>& label,
                   RigChecks& checks) {
  const Instant start = link.now();
  for (std::size_t index = 0; index < link.planes(); ++index) {
    const auto plane = static_cast<Plane>(index);
    const ports::RawPort& port = link.raw_port(plane);
    while (!port.has_link() && link.now() < start + patience) {
      link.wait({}, link.now() + 10ms);
    }
    checks.add(port.has_link() ? RigCheck{"link", port.name(), Health::ok, "up"}
                               : RigCheck{"link", port.name(), Health::error,
                                          fmt::format("{}, {}, has no link: check its cable, and its far end",
                                                      port.name(), label(plane)),
                                          "ip link set FAR_END up"});
  }
}

MacAddress resolve_or_fail(ports::LiveLink& link, Plane plane, const IpAddress& neighbour) {
  const std::optional<MacAddress> mac = link.resolve(plane, neighbour);
  if (!mac) {
    throw Fault(
        fmt::format("nothing on {} answers {} for {}: check the cable, and the addresses and VLAN in the rig",
                    link.raw_port(plane).name(), neighbour.is_v4() ? "ARP" : "neighbour discovery",
                    to_string(neighbour)),
        fmt::format("ip address add {}/{} dev FAR_END", to_string(neighbour), neighbour.is_v4() ? 24 : 64));
  }
  return *mac;
}

void discard_waiting_frames(std::span<const tester::PlaneLink> links) {
  // The bound is for a link that is flooded.
  for (const tester::PlaneLink& link : links) {
    for (int dropped = 0; dropped < 100'000 && link.port.receive(); ++dropped) {
    }
  }
}

}  // namespace mrc::testbed
