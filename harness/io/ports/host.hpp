// What this host's kernel says about its interfaces. Nothing here changes a setting.
#pragma once

#include <set>

#include "reference/wire/address.hpp"

namespace mrc::ports {

struct Interface {
  std::string name;
  MacAddress mac;
  bool is_up = false;
  bool has_carrier = false;
  std::uint32_t mtu = 0;
  /// Those that are on, by ethtool's names for them, such as "rx-lro".
  std::set<std::string> offloads;
  std::uint32_t receive_queues = 1;
  bool forwards_ipv4 = false;
  bool forwards_ipv6 = false;
  /// The RDMA device of the same function, and that function's PCI address, if it has them.
  std::optional<std::string> rdma_device;
  std::optional<std::string> pci_address;
};

std::vector<std::string> interface_names();
/// Throws tester::RigError if there is no such interface.
Interface inspect_interface(const std::string& name);
/// A port that DPDK is to drive. Only its RDMA device is known.
Interface inspect_pci_port(const std::string& address);

/// For example "Linux 6.1.0; eth1: mlx5_core 6.1.0, 100 Gb/s". Of a port that only DPDK sees it has the name.
std::string describe_host(const std::vector<std::string>& ports);

struct Assignment {
  std::string interface;
  int prefix_length = 0;
};
/// Where the kernel has this address, if it does.
std::optional<Assignment> find_address(const IpAddress& address);

bool may_use_raw_frames();

}  // namespace mrc::ports
