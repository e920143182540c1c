// Raw frames through DPDK. The source is built only where DPDK is installed.
#pragma once

#include "harness/io/ports/raw_port.hpp"

namespace mrc::ports {

/// Starts DPDK, which a process can do only once. Throws RigError with DPDK's own words.
RawPorts open_dpdk_ports(const std::vector<std::string>& names, const std::vector<std::string>& eal,
                         const PortOptions& options);

}  // namespace mrc::ports
