// What the name of a port stands for (docs/dpdk.md).
#pragma once

#include <cstdint>
#include <string_view>

namespace mrc::config {

/// "eth1"; "0000:3b:00.0"; "net_memif0,role=server". The last two are DPDK's, and may have its arguments
/// after a comma.
enum class PortKind : std::uint8_t { interface, pci, virtual_device };
PortKind kind_of_port(std::string_view name);

}  // namespace mrc::config
