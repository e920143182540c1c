// The arguments with which DPDK is started for some ports. It needs no DPDK, so that every build tests it.
#pragma once

#include "harness/io/ports/raw_port.hpp"

namespace mrc::ports {

struct EalPlan {
  std::vector<std::string> arguments;
  /// DPDK's name for each port.
  std::vector<std::string> devices;
  /// The bytes that a packet buffer must have after its headroom.
  std::size_t buffer_size = 0;
};

/// A kernel interface gets DPDK's af_packet driver, with rings that fit in `lockable` bytes. Only a PCI
/// device makes DPDK scan the bus, and use huge pages. `extra` comes last.
EalPlan plan_eal(const std::vector<std::string>& ports, const std::vector<std::string>& extra,
                 const PortOptions& options, std::uint64_t lockable);

}  // namespace mrc::ports
