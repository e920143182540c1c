// The names of ports, and what each stands for (docs/dpdk.md).
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace mrc::config {

/// "eth1"; "0000:3b:00.0"; "net_memif0,role=server". The last two are DPDK's, and may have its arguments
/// after a comma.
enum class PortKind : std::uint8_t { interface, pci, virtual_device };
PortKind kind_of_port(std::string_view name);
/// As the kernel writes it, such as "0000:3b:00.0". Requires a PCI port.
std::string pci_address_of(std::string_view name);

/// The names of the ports of a rig or a switch file, in their order.
template <class Port>
std::vector<std::string> interfaces_of(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const Port& port : ports) {
    names.push_back(port.interface);
  }
  return names;
}

}  // namespace mrc::config
