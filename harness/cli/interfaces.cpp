#include "harness/cli/interfaces.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iterator>
#include <sstream>

#include "harness/config/port_name.hpp"
#include "harness/io/ports/host.hpp"

namespace mrc::cli {

using config::InputError;

std::vector<std::string> interface_options(const Arguments& arguments) {
  const std::vector<std::string> known = ports::interface_names();
  std::vector<std::string> interfaces = arguments.texts("interface");
  for (const std::string& interface : interfaces) {
    if (config::kind_of_port(interface) == config::PortKind::interface &&
        std::ranges::count(known, interface) == 0) {
      throw InputError(fmt::format("--interface '{}' is not on this host; {}", interface,
                                   config::suggest(interface, known)));
    }
    if (std::count(interfaces.begin(), interfaces.end(), interface) > 1) {
      throw InputError(
          fmt::format("--interface '{}' is given twice; each plane or port needs its own", interface));
    }
  }
  return interfaces;
}

std::optional<wire::VlanTag> vlan_given(const Arguments& arguments) {
  const std::optional<std::uint64_t> id = arguments.number("vlan", 1, 4094);
  return id ? std::optional(wire::VlanTag{.id = static_cast<std::uint16_t>(*id)}) : std::nullopt;
}

std::vector<Option> with_backend(std::vector<Option> options) {
  options.push_back(
      {"backend", "pcap|dpdk", "How frames are sent and received on real ports (default pcap)"});
  options.push_back({"eal", "WORDS", "More arguments for DPDK, as in --eal='-l 2 --huge-dir /mnt/huge'",
                     /*repeats=*/false, /*takes_dashes=*/true});
  return options;
}

ports::Backend backend_given(const Arguments& arguments) {
  const std::string wish = arguments.text("backend").value_or("pcap");
  const std::optional<ports::Driver> driver = named<ports::Driver>(wish);
  if (!driver) {
    throw InputError(fmt::format("--backend is '{}'; use --backend pcap or --backend dpdk", wish));
  }
  if (driver == ports::Driver::dpdk && !ports::has_dpdk()) {
    throw InputError(
        "this build has no DPDK ports; use --backend pcap, or build again with ./dev build --dpdk");
  }
  if (driver != ports::Driver::dpdk && arguments.has("eal")) {
    throw InputError("--eal is for DPDK; add --backend dpdk");
  }
  std::istringstream words(arguments.text("eal").value_or(""));
  return {*driver, {std::istream_iterator<std::string>(words), {}}};
}

std::vector<std::string> words_for(const ports::Backend& backend) {
  std::vector<std::string> words;
  if (backend.driver != ports::Driver::pcap) {
    words = {"--backend", std::string(name(backend.driver))};
  }
  if (!backend.eal.empty()) {
    words.push_back(fmt::format("--eal={}", fmt::join(backend.eal, " ")));
  }
  return words;
}

}  // namespace mrc::cli
