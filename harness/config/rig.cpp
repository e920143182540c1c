#include "harness/config/rig.hpp"

#include <fmt/core.h>

#include "harness/config/section.hpp"

namespace mrc::config {
namespace {

/// A port_status_mask has 32 bits.

/// `like`, if given, fixes the IP version.
std::optional<IpAddress> read_address(const Section& section, std::string_view key,
                                      const IpAddress* like = nullptr) {
  const std::optional<std::string> text = section.text(key);
  const std::optional<IpAddress> address = text ? IpAddress::parse(*text) : std::nullopt;
  if (text && !address) {
    section.fail(key,
                 fmt::format("\"{}\" is not an IP address; write it like \"2001:db8::1\" or \"192.0.2.1\", "
                             "with no prefix length",
                             *text));
  }
  if (address && like != nullptr && address->is_v4() != like->is_v4()) {
    section.fail(key,
                 fmt::format("is of another IP version than the tester's {}; change one", to_string(*like)));
  }
  if (address && like != nullptr && *address == *like) {
    section.fail(key, "is the tester's own address; give it another");
  }

  return address;
}

bench::Addressing read_network(const Section& section) {
  section.allow({"tester_address", "device_address", "vlan", "vlan_priority"});
  section.require("tester_address", "\"2001:db8::1\"");
  section.require("device_address", "\"2001:db8::2\"");
  bench::Addressing addressing{.tester = *read_address(section, "tester_address")};
  addressing.device = *read_address(section, "device_address", &addressing.tester);
  if (section.integer("vlan_priority", 0, 7)) {
    section.require("vlan", "100");
  }
  if (const auto id = section.integer("vlan", 1, 4094)) {
    addressing.vlan = {.id = static_cast<std::uint16_t>(*id)};
    section.update(addressing.vlan->priority, "vlan_priority", 0, 7);
  }
  return addressing;
}

RigPlane read_plane(const Section& section, const Rig& so_far, const Host& host) {
  section.allow({"interface", "gateway", "next_hop_mac"});
  section.require("interface", "\"eth1\"");
  RigPlane plane{*section.text("interface"), read_address(section, "gateway", &so_far.addressing.tester)};
  if (const std::optional<std::string> text = section.text("next_hop_mac")) {
    plane.next_hop_mac = MacAddress::parse(*text);
    if (!plane.next_hop_mac) {
      section.fail("next_hop_mac",
                   fmt::format(R"("{}" is not a MAC address; write it like "02:00:00:00:00:02")", *text));
    }
    if (plane.gateway) {
      section.fail("next_hop_mac", "and gateway both name the next hop; remove one");
    }
  }
  if (std::find(host.interfaces.begin(), host.interfaces.end(), plane.interface) == host.interfaces.end()) {
    section.fail("interface", fmt::format("\"{}\" is not on this host; {}", plane.interface,
                                          suggest(plane.interface, host.interfaces)));
  }
  for (const RigPlane& other : so_far.planes) {
    if (other.interface == plane.interface) {
      section.fail("interface",
                   fmt::format("\"{}\" is listed twice; each plane needs its own", plane.interface));
    }
  }
  return plane;
}

}  // namespace

Rig load_rig(const std::filesystem::path& path, const Host& host) {
  const Section top = Section::load(path, "mrc-rig/1");
  top.allow({"schema", "agent", "network", "planes"});

  const Section agent = top.section("agent");
  agent.allow({"command", "timeout_ms"});
  agent.require("command", R"(["ssh", "host", "mrc-agent"])");
  Rig rig{.agent_command = agent.texts("command"), .addressing = read_network(top.section("network"))};
  if (const auto timeout = agent.integer("timeout_ms", 100, 600'000)) {
    rig.agent_timeout = std::chrono::milliseconds(*timeout);
  }

  const std::vector<Section> planes = top.sections("planes");
  if (planes.empty() || planes.size() > max_planes) {
    top.fail(
        "planes",
        fmt::format("should have 1 to {} entries, each a line [[planes]] followed by interface = \"eth1\"",
                    max_planes));
  }
  for (const Section& plane : planes) {
    rig.planes.push_back(read_plane(plane, rig, host));
  }
  if (const std::string& program = rig.agent_command.front(); !host.has_program(program)) {
    agent.fail("command", fmt::format("starts with \"{}\", which is no program on this host; {}", program,
                                      program.find(' ') != std::string::npos
                                          ? "make each word its own element of the list"
                                          : "give its path, or put it on PATH"));
  }
  return rig;
}

}  // namespace mrc::config
