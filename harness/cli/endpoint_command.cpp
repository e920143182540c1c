#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "conformance/devices/models.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/io/agent/server.hpp"

namespace mrc::cli {
namespace {

using config::InputError;

int serve_endpoint(const Arguments& arguments) {
  const tester::Profile profile = resolve_endpoint(arguments.text("dut").value_or("reference"));
  const std::optional<IpAddress> address = arguments.address("address");
  const std::optional<IpAddress> gateway = arguments.address("gateway");
  const std::vector<std::string> interfaces = interface_options(arguments);
  if (!address || interfaces.empty()) {
    throw InputError(
        "mrc endpoint needs --interface and --address, which have no default; see mrc endpoint --help");
  }
  if (gateway && gateway->is_v4() != address->is_v4()) {
    throw InputError("--gateway and --address are of different IP versions; change one");
  }
  if (!profile.model) {
    throw InputError("--dut describes a real device; add model = \"reference\" to the profile");
  }
  devices::Attachment attachment{.address = *address, .vlan = vlan_given(arguments)};

  ports::LiveLink link(
      open_ports(backend_given(arguments), interfaces, {.longest_frame = ports::longest_mrc_frame}), *address,
      attachment.vlan);
  for (std::size_t plane = 0; plane < link.planes(); ++plane) {
    attachment.macs.push_back(link.mac(Plane{static_cast<std::uint8_t>(plane)}));
  }
  attachment.resolver = [&](const IpAddress& peer) {
    const IpAddress neighbour = gateway.value_or(peer);
    const auto mac = peer.is_v4() == address->is_v4() ? link.resolve(Plane{0}, neighbour) : std::nullopt;
    if (!mac) {
      throw Refused(fmt::format("{} is not reachable from {} on {}", to_string(neighbour),
                                to_string(*address), interfaces.front()));
    }
    // A plane on which the neighbour is silent carries no requests to this peer.
    endpoint::NextHops next_hops{mac};
    while (next_hops.size() < link.planes()) {
      next_hops.push_back(link.resolve(static_cast<Plane>(next_hops.size()), neighbour, /*attempts=*/2));
    }
    return next_hops;
  };

  const auto device = make_device(profile, attachment, arguments.seed());
  if (isatty(STDIN_FILENO) == 1) {
    std::cerr << "Serving the agent protocol on standard input and output. Ctrl-D ends it.\n";
  }
  try {
    agent::serve(*device, *device, link);
  } catch (const tester::Interrupted&) {
    return 0;  // A signal is the other ordinary way to stop a server.
  }
  return 0;
}

}  // namespace

Command endpoint_command() {
  return {"endpoint",
          "",
          "Serve a built-in device on real interfaces, driven by the agent protocol on standard input.",
          with_backend({{"interface", "NAME", "An interface; repeat it for each plane", /*repeats=*/true},
                        {"address", "IP", "The device's address, which the kernel should not have too"},
                        {"gateway", "IP", "The router towards the peers, if they are not on the link"},
                        {"vlan", "ID", "Tag every frame"},
                        {"dut", "NAME_OR_FILE",
                         "reference (the default), mutant:NAME, variant:NAME, or a profile with a model"},
                        {"seed", "N", "Decides QPNs, keys and entropy (default 1)"}}),
          {"mrc endpoint --interface eth1 --address 2001:db8::2"},
          serve_endpoint};
}

}  // namespace mrc::cli
