#include "harness/config/switch_file.hpp"

#include <fmt/format.h>

#include "harness/config/common_keys.hpp"
#include "harness/config/port_name.hpp"
#include "harness/config/switch_keys.hpp"

namespace mrc::config {
namespace {

using switching::Choice;
using switching::PortId;

constexpr std::string_view switch_schema = "mrc-switch/1";
constexpr std::size_t most_ports = 64;

/// Software forwards in about a millisecond, so that is what the queues hold.
switching::QueueConfig queues_for(const Section& section, BitRate fastest) {
  return read_queues(section, {.bdp = static_cast<std::uint64_t>(bytes_per_ns(fastest) * 1e6),
                               .largest_frame = 4352,
                               .least_trim = 64,
                               .default_trim = 256});
}

void read_port(const Section& section, SwitchSetup& setup, const std::vector<std::string>& interfaces,
               bool routed) {
  section.allow({"interface", "gbps", "last_hop", "address", "neighbour", "neighbour_mac"});
  const SwitchPort port{read_interface(section, interfaces, interfaces_of(setup.ports)),
                        read_address(section, "address"), read_address(section, "neighbour")};
  const switching::PortConfig config{.rate = read_rate(section, "gbps").value_or(default_switch_rate),
                                     .last_hop = section.flag("last_hop").value_or(true),
                                     .next_hop = read_mac(section, "neighbour_mac")};
  for (const char* key : {"address", "neighbour", "neighbour_mac"}) {
    if (section.has(key) && !routed) {
      section.fail(key, "is for a router, and a file without [[routes]] or [[sids]] describes a bridge");
    }
  }
  if (routed && !config.next_hop) {
    section.require("neighbour", "\"2001:db8:1::1\", or neighbour_mac,");
    section.require("address", "\"2001:db8:1::ff\"");
  }
  if (port.neighbour && config.next_hop) {
    section.fail("neighbour_mac", "and neighbour both name the next hop; remove one");
  }
  if (port.neighbour && port.neighbour->is_v4() != port.address->is_v4()) {
    section.fail("neighbour", "is of another IP version than the port's address; change one");
  }
  setup.ports.push_back(port);
  setup.model.ports.push_back(config);
}

std::optional<PortId> read_port_name(const Section& section, const SwitchSetup& setup) {
  const std::optional<std::size_t> index = section.choice("port", interfaces_of(setup.ports));
  return index ? std::optional(static_cast<PortId>(*index)) : std::nullopt;
}

switching::Route read_route(const Section& section, const SwitchSetup& setup) {
  section.allow({"prefix", "ports", "choice", "offset", "width"});
  section.require("prefix", "\"2001:db8:1::/64\"");
  section.require("ports", "[\"eth1\"]");
  const std::string prefix = *section.text("prefix");
  const std::size_t slash = std::min(prefix.find('/'), prefix.size());
  const std::optional<IpAddress> address = IpAddress::parse(prefix.substr(0, slash));
  const std::optional<std::uint32_t> length = parse_number(prefix.substr(std::min(slash + 1, prefix.size())));
  if (!address || !length || *length > 8 * address->octets().size()) {
    section.fail("prefix",
                 fmt::format(R"(is "{}"; write it like "2001:db8:1::/64" or "192.0.2.0/24")", prefix));
  }

  switching::Route route{*address, static_cast<std::uint8_t>(*length)};
  const std::vector<std::string> names = interfaces_of(setup.ports);
  for (const std::string& word : section.words("ports")) {
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) {
      section.fail("ports",
                   fmt::format("has \"{}\", which is none of the [[ports]]; {}", word, suggest(word, names)));
    }
    route.ports.push_back(static_cast<PortId>(found - names.begin()));
  }
  section.update(route.choice, "choice");
  for (const char* key : {"offset", "width"}) {
    if (route.choice != Choice::hash) {
      section.require(key, "8");
    } else if (section.has(key)) {
      section.fail(key, R"(needs choice = "hop_field" or "address_field")");
    }
  }
  section.update(route.width, "width", 1, 16);
  section.update(route.offset, "offset", 0,
                 (route.choice == Choice::hop_field ? 32 : 8 * std::ssize(address->octets())) - route.width);
  return route;
}

switching::Routing read_routing(const Section& top, const SwitchSetup& setup) {
  switching::Routing routing{.codepoints = setup.model.queues.codepoints,
                             .ip_length = setup.model.queues.ip_length};
  for (const Section& section : top.sections("routes")) {
    routing.routes.push_back(read_route(section, setup));
  }
  const Section srv6 = top.section("srv6");
  srv6.allow({"format", "block", "carries_trim_mark"});
  srv6.update(routing.block.format, "format");
  srv6.update(routing.carries_trim_mark, "carries_trim_mark");
  routing.block = read_block(srv6, "block", routing.block.format).value_or(routing.block);
  for (const Section& section : top.sections("sids")) {
    section.allow({"usid", "port"});
    section.require("usid", "0x1001");
    wire::Usid usid{};
    section.update(usid, "usid", 1, 0xFFFF);
    if (!routing.sids.emplace(usid, read_port_name(section, setup)).second) {
      section.fail("usid", fmt::format("{:#x} is listed twice", raw(usid)));
    }
  }
  return routing;
}

}  // namespace

SwitchSetup load_switch(const std::filesystem::path& path, const std::vector<std::string>& interfaces) {
  const Section top = Section::load(path, switch_schema);
  top.allow({"schema", "ports", "dscp", "queues", "routes", "srv6", "sids", "faults"});
  const std::vector<Section> ports = top.sections("ports");
  if (ports.size() < 2 || ports.size() > most_ports) {
    top.fail(
        "ports",
        fmt::format("should have 2 to {} entries, each a line [[ports]] followed by interface = \"eth1\"",
                    most_ports));
  }
  const bool routed = top.has("routes") || top.has("sids");
  SwitchSetup setup;
  for (const Section& section : ports) {
    read_port(section, setup, interfaces, routed);
  }
  switching::SwitchConfig& model = setup.model;
  model.queues =
      queues_for(top.section("queues"), std::ranges::max(model.ports, {}, &switching::PortConfig::rate).rate);
  if (top.has("dscp")) {
    model.queues.codepoints = read_codepoints(top.section("dscp"));
  }
  if (routed) {
    model.routing = read_routing(top, setup);
  } else if (top.has("srv6")) {
    top.fail("srv6", "needs [[sids]]");
  }
  for (const Section& section : top.sections("faults")) {
    const switching::Impairment impairment = read_impairment(section, "ms", {"port"});
    model.script.push_back({read_port_name(section, setup), impairment});
  }
  return setup;
}

SwitchSetup default_bridge(const std::vector<std::string>& ports, BitRate rate) {
  SwitchSetup setup;
  for (const std::string& interface : ports) {
    setup.ports.push_back({interface});
    setup.model.ports.push_back({.rate = rate, .last_hop = true});
  }
  const Section empty = Section::parse(fmt::format("schema = \"{}\"", switch_schema), "", switch_schema);
  setup.model.queues = queues_for(empty.section("queues"), rate);
  return setup;
}

}  // namespace mrc::config
