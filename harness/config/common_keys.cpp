#include "harness/config/common_keys.hpp"

#include <fmt/format.h>

#include <charconv>

#include "harness/config/port_name.hpp"
#include "reference/wire/bits.hpp"

namespace mrc::config {

wire::Codepoints read_codepoints(const Section& section) {
  section.allow({"no_trim", "trimmable", "trimmable_retx", "trimmed", "trimmed_lasthop", "control"});
  // No value is standard, and a guess would fail a device for our mistake.
  for (const char* key : {"no_trim", "trimmed", "control"}) {
    section.require(key, "the value that the device is set to (0 to 63)");
  }
  const auto read = [&](std::string_view key, Dscp fallback) {
    section.update(fallback, key, 0, 63);
    return fallback;
  };
  wire::Codepoints points;
  points.no_trim = read("no_trim", {});
  points.trimmable = read("trimmable", points.no_trim);
  points.trimmable_retx = read("trimmable_retx", points.trimmable);
  points.trimmed = read("trimmed", {});
  points.trimmed_lasthop = read("trimmed_lasthop", points.trimmed);
  points.control = read("control", {});
  for (const auto& [key, mark] :
       {std::pair{"trimmed", points.trimmed}, std::pair{"trimmed_lasthop", points.trimmed_lasthop}}) {
    if (points.is_data(mark) || mark == points.control) {
      section.fail(
          key,
          fmt::format(
              "is {}, which another role has too; only its DSCP tells a trimmed packet, so give it its own",
              raw(mark)));
    }
  }
  return points;
}

Readings read_pins(const Section& section) {
  std::vector<std::string> keys;
  for (const OpenPoint point : pinnable_points()) {
    keys.push_back(to_string(point));
  }
  section.allow(keys);

  Readings readings = Readings::any();
  for (const OpenPoint point : pinnable_points()) {
    const std::optional<std::string> pin = section.text(to_string(point));
    std::vector<std::string> names;
    for (const Reading reading : readings_of(point)) {
      if (names.emplace_back(info(reading).name) == pin) {
        readings.choose(reading);
      }
    }
    if (pin && readings.is_open(point)) {
      section.fail(to_string(point), fmt::format("has no reading \"{}\"; {}", *pin, suggest(*pin, names)));
    }
  }
  return readings;
}

std::uint32_t read_pmtu(const Section& section, std::uint32_t fallback) {
  section.update(fallback, "pmtu", 256, 4096);
  if (!is_valid_pmtu(fallback)) {
    section.fail("pmtu", fmt::format("is {}; it should be 256, 512, 1024, 2048 or 4096", fallback));
  }
  return fallback;
}

std::optional<IpAddress> read_address(const Section& section, std::string_view key) {
  const std::optional<std::string> text = section.text(key);
  const std::optional<IpAddress> address = text ? IpAddress::parse(*text) : std::nullopt;
  if (text && !address) {
    section.fail(key,
                 fmt::format("\"{}\" is not an IP address; write it like \"2001:db8::1\" or \"192.0.2.1\", "
                             "with no prefix length",
                             *text));
  }
  return address;
}

std::optional<MacAddress> read_mac(const Section& section, std::string_view key) {
  const std::optional<std::string> text = section.text(key);
  const std::optional<MacAddress> mac = text ? MacAddress::parse(*text) : std::nullopt;
  if (text && !mac) {
    section.fail(key, fmt::format(R"("{}" is not a MAC address; write it like "02:00:00:00:00:02")", *text));
  }
  return mac;
}

std::optional<wire::VlanTag> read_vlan(const Section& section) {
  if (section.integer("vlan_priority", 0, 7)) {
    section.require("vlan", "100");
  }
  std::optional<wire::VlanTag> tag;
  if (const auto id = section.integer("vlan", 1, 4094)) {
    tag = {.id = static_cast<std::uint16_t>(*id)};
    section.update(tag->priority, "vlan_priority", 0, 7);
  }
  return tag;
}

std::optional<wire::UsidBlock> read_block(const Section& section, std::string_view key,
                                          wire::UsidFormat format) {
  const std::optional<IpAddress> address = read_address(section, key);
  if (!address) {
    return std::nullopt;
  }
  const wire::UsidBlock block{format,
                              static_cast<std::uint32_t>(wire::Octets<0, 3>::load(address->octets().data()))};
  if (block.container({}) != *address) {
    section.fail(key,
                 fmt::format("should be an IPv6 address with only its first {} bits set", 8 * block.size()));
  }
  return block;
}

std::string read_interface(const Section& section, const std::vector<std::string>& known,
                           const std::vector<std::string>& taken) {
  section.require("interface", "\"eth1\"");
  std::string interface = *section.text("interface");
  if (kind_of_port(interface) == PortKind::interface && std::ranges::count(known, interface) == 0) {
    section.fail("interface",
                 fmt::format("\"{}\" is not on this host; {}", interface, suggest(interface, known)));
  }
  if (std::find(taken.begin(), taken.end(), interface) != taken.end()) {
    section.fail("interface", fmt::format("\"{}\" is listed twice; each entry needs its own", interface));
  }
  return interface;
}

std::optional<std::uint32_t> parse_number(std::string_view text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace mrc::config
