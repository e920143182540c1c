#include "harness/config/port_name.hpp"

#include <fnmatch.h>

#include <algorithm>

namespace mrc::config {

PortKind kind_of_port(std::string_view name) {
  const std::string device(name.substr(0, name.find(',')));
  if (fnmatch("?(+([[:xdigit:]]):)+([[:xdigit:]]):+([[:xdigit:]]).[0-7]", device.c_str(), FNM_EXTMATCH) ==
      0) {
    return PortKind::pci;
  }
  // An interface may be called net_0, but has no comma.
  const bool is_virtual =
      device.starts_with("net_") && (device != name || device.starts_with("net_memif") ||
                                     device.starts_with("net_ring") || device.starts_with("net_null"));
  return is_virtual ? PortKind::virtual_device : PortKind::interface;
}

std::string pci_address_of(std::string_view name) {
  std::string address(name.substr(0, name.find(',')));
  std::ranges::transform(address, address.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return std::ranges::count(address, ':') == 1 ? "0000:" + address : address;
}

}  // namespace mrc::config
