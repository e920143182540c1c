#include "harness/io/ports/eal_plan.hpp"

#include <fmt/format.h>

#include <bit>

#include "harness/config/port_name.hpp"

namespace mrc::ports {

using config::kind_of_port;
using config::PortKind;

namespace {

/// With DPDK 22.11, a memif ring that has carried frames of several buffers goes on to repeat old frames.
std::string with_whole_frames(const std::string& memif, std::size_t usual, std::size_t least) {
  constexpr std::string_view key = ",bsize=";
  const std::size_t at = memif.find(key);
  if (at == std::string::npos) {
    return fmt::format("{}{}{}", memif, key, usual);
  }
  if (std::strtoul(&memif[at + key.size()], nullptr, 10) < least) {
    throw tester::RigError(
        fmt::format("the bsize of {} does not hold a frame of {} bytes, so DPDK could repeat old frames; "
                    "leave it out, or make it {}",
                    memif, least, usual));
  }
  return memif;
}

}  // namespace

EalPlan plan_eal(const std::vector<std::string>& ports, const std::vector<std::string>& extra,
                 const PortOptions& options, std::uint64_t lockable) {
  // A slot of an af_packet ring has the kernel's header too. Eight slots fill whole pages.
  constexpr std::size_t slot_header = 128;
  constexpr std::size_t slots_in_block = 8;
  constexpr std::size_t most_blocks = 512;
  const std::size_t slot = (options.longest_frame + slot_header + 511) / 512 * 512;
  const std::size_t block = slot * slots_in_block;
  const auto count = [&](PortKind kind) {
    return static_cast<std::size_t>(std::ranges::count(ports, kind, kind_of_port));
  };
  const std::size_t rings = 2 * std::max<std::size_t>(count(PortKind::interface), 1);
  const std::size_t blocks = std::clamp<std::size_t>(lockable / rings / block, 1, most_blocks);

  EalPlan plan{.arguments = {"mrc", "--no-telemetry", "--log-level=*:warning"}, .buffer_size = slot};
  std::vector<std::string>& arguments = plan.arguments;
  if (count(PortKind::pci) == 0) {
    arguments.insert(arguments.end(),
                     {"--no-pci", "--no-huge", "--no-shconf", "-m", std::to_string(48 + 16 * ports.size())});
  } else {
    arguments.emplace_back("--in-memory");
  }
  for (const std::string& port : ports) {
    const PortKind kind = kind_of_port(port);
    std::string device = port;
    if (kind == PortKind::interface) {
      device = fmt::format("net_af_packet{},iface={},blocksz={},framesz={},framecnt={}",
                           100 + plan.devices.size(), port, block, slot, blocks * slots_in_block);
    } else if (port.starts_with("net_memif")) {
      device = with_whole_frames(port, std::bit_ceil(slot), options.longest_frame);
    }
    arguments.insert(arguments.end(), {kind == PortKind::pci ? "--allow" : "--vdev", device});
    plan.devices.push_back(kind == PortKind::pci ? config::pci_address_of(port)
                                                 : device.substr(0, device.find(',')));
  }
  arguments.insert(arguments.end(), extra.begin(), extra.end());
  return plan;
}

}  // namespace mrc::ports
