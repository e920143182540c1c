#include "harness/config/fleet.hpp"

#include <fmt/format.h>

#include "harness/config/common_keys.hpp"

namespace mrc::config {
namespace {

void read_thresholds(const Section& section, Fleet& fleet) {
  const auto names = names_of(Signal{});
  section.allow({names.begin(), names.end()});
  for (const std::string_view key : names) {
    if (section.has(key)) {
      const Section levels = section.section(key);
      levels.allow({"warning", "alert"});
      levels.require("warning", "1");
      levels.require("alert", "10");
      const double warning = *levels.real("warning", 0, 1e18);
      if (warning == 0) {
        levels.fail("warning", "is 0, which every value reaches; give the least value that should warn");
      }
      fleet.thresholds[*named<Signal>(key)] = {warning, *levels.real("alert", warning, 1e18)};
    }
  }
}

std::string unique_name(const Section& section, std::set<std::string>& taken) {
  section.require("name", "\"node1\"");
  std::string name = *section.text("name");
  if (name.empty() || !taken.insert(name).second) {
    section.fail("name", "is empty, or in the file already; give each its own");
  }
  return name;
}

Node read_node(const Section& section, const Fleet& fleet, std::set<std::string>& names) {
  section.allow({"name", "address", "leaf", "leaf_usid", "downlink_usid", "agent", "login", "interfaces"});
  section.require("address", "\"2001:db8::1\"");
  Node node{unique_name(section, names), *read_address(section, "address"),
            section.text("leaf").value_or("")};
  if (!fleet.spines.empty()) {
    section.require("leaf", "\"t0-1\"");
  }
  if (fleet.format == EvFormat::srv6) {
    section.require("leaf_usid", "0x1000");
    section.require("downlink_usid", "0xd000");
  }
  if (node.address.is_v4() && fleet.format != EvFormat::udp_port) {
    section.fail("address", "should be an IPv6 address, for this format of EV");
  }
  section.update(node.leaf_usid, "leaf_usid", 1, 0xFFFF);
  section.update(node.downlink_usid, "downlink_usid", 1, 0xFFFF);
  for (const auto& [key, words] : {std::pair{"agent", &node.agent_command}, std::pair{"login", &node.login},
                                   std::pair{"interfaces", &node.interfaces}}) {
    *words = section.has(key) ? section.texts(key) : std::vector<std::string>();
  }
  // This host may well have interfaces of the same names.
  if (!node.interfaces.empty()) {
    section.require("login", R"(["ssh", "node1"], or ["sh", "-c"] for this host,)");
  }
  if (!node.interfaces.empty() && node.interfaces.size() != fleet.planes) {
    section.fail("interfaces", fmt::format("should have one for each of the {} planes", fleet.planes));
  }
  return node;
}

}  // namespace

Fleet load_fleet(const std::filesystem::path& path) {
  const Section top = Section::load(path, "mrc-fleet/1");
  top.allow({"schema", "name", "planes", "format", "block", "ports", "peers", "probes", "wait_ms",
             "timeout_ms", "thresholds", "spines", "nodes"});
  top.require("planes", "8");
  Fleet fleet{.name = top.text("name").value_or(path.stem().string())};
  top.update(fleet.planes, "planes", 1, max_planes);
  fleet.format = static_cast<EvFormat>(top.choice("format", {"udp_port", "structured", "srv6"}).value_or(0));
  fleet.block = read_block(top, "block", wire::UsidFormat::f3216).value_or(fleet.block);
  top.update(fleet.ports, "ports", 1, 4096);
  top.update(fleet.peers, "peers", 1, 4096);
  top.update(fleet.probes, "probes", 1, 10'000);
  fleet.wait = top.time("wait_ms", 0.01, 1000).value_or(fleet.wait);
  fleet.agent_timeout = top.time("timeout_ms", 100, 600'000).value_or(fleet.agent_timeout);
  read_thresholds(top.section("thresholds"), fleet);

  std::set<std::string> names;
  for (const Section& section : top.sections("spines")) {
    section.allow({"name", "value"});
    section.require("value", "0x2000");
    Spine spine{unique_name(section, names)};
    section.update(spine.value, "value", 1, fleet.format == EvFormat::srv6 ? 0xFFFF : UINT32_MAX);
    if (std::ranges::count(fleet.spines, spine.value, &Spine::value) != 0) {
      section.fail("value", "is another spine's; give each its own");
    }
    fleet.spines.push_back(spine);
  }
  if (fleet.spines.empty() != (fleet.format == EvFormat::udp_port)) {
    top.fail("spines",
             fleet.spines.empty()
                 ? "is missing; this format needs an entry [[spines]] for each"
                 : R"(cannot be chosen by a UDP port; remove them, or set format = "srv6" or "structured")");
  }
  std::set<IpAddress> addresses;
  for (const Section& section : top.sections("nodes")) {
    const Node& node = fleet.nodes.emplace_back(read_node(section, fleet, names));
    if (!addresses.insert(node.address).second ||
        node.address.is_v4() != fleet.nodes.front().address.is_v4()) {
      section.fail("address", "is another node's, or of another IP version than theirs");
    }
  }
  if (fleet.nodes.size() < 2) {
    top.fail("nodes", "should have at least 2 entries, each after a line [[nodes]]");
  }
  return fleet;
}

}  // namespace mrc::config
