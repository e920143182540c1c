#include "harness/io/ports/backend.hpp"

#include <fmt/format.h>

#include "harness/config/port_name.hpp"
#include "harness/io/ports/dpdk_port.hpp"
#include "harness/io/ports/pcap_port.hpp"

namespace mrc::ports {

bool has_dpdk() {
  return MRC_HAS_DPDK != 0;
}

RawPorts open_ports(const Backend& backend, const std::vector<std::string>& names,
                    const PortOptions& options) {
  if (backend.driver == Driver::dpdk) {
#if MRC_HAS_DPDK
    return open_dpdk_ports(names, backend.eal, options);
#else
    throw tester::RigError("this build has no DPDK ports");
#endif
  }
  RawPorts ports;
  for (const std::string& name : names) {
    if (config::kind_of_port(name) != config::PortKind::interface) {
      throw tester::RigError(fmt::format("{} names a DPDK device; add --backend dpdk", name));
    }
    ports.push_back(open_pcap_port(name, options));
  }
  return ports;
}

}  // namespace mrc::ports
