// Opens ports by name, through libpcap or DPDK.
#pragma once

#include "harness/io/ports/raw_port.hpp"

namespace mrc::ports {

enum class Driver : std::uint8_t { pcap, dpdk };
constexpr auto names_of(Driver /*tag*/) {
  return std::to_array<std::string_view>({"pcap", "dpdk"});
}

struct Backend {
  Driver driver = Driver::pcap;
  /// Added to the arguments of DPDK's EAL.
  std::vector<std::string> eal;
};

/// Whether this build has DPDK.
bool has_dpdk();

/// DPDK starts once in a process, so all of its ports are opened together. Throws RigError.
RawPorts open_ports(const Backend& backend, const std::vector<std::string>& names,
                    const PortOptions& options = {});

}  // namespace mrc::ports
