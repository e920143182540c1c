// Raw frames on a network interface, through libpcap.
#pragma once

#include "harness/io/ports/raw_port.hpp"

namespace mrc::ports {

/// Throws RigError, with a likely mend, if the interface cannot be opened.
std::unique_ptr<RawPort> open_pcap_port(const std::string& interface, const PortOptions& options = {});

}  // namespace mrc::ports
