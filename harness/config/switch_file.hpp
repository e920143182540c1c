// The configuration of `mrc switch` (docs/switch.md).
#pragma once

#include <filesystem>

#include "reference/switch/switch.hpp"

namespace mrc::config {

struct SwitchPort {
  std::string interface;
  /// Of a router: its own address on the link, and the one neighbour that it sends to.
  std::optional<IpAddress> address;
  std::optional<IpAddress> neighbour;
};

struct SwitchSetup {
  switching::SwitchConfig model;  ///< Without the ports' own MAC addresses, which only the host knows.
  std::vector<SwitchPort> ports;
};

/// `interfaces` are those of this host. Throws InputError.
SwitchSetup load_switch(const std::filesystem::path& path, const std::vector<std::string>& interfaces);
/// What a file with only these ports would give.
SwitchSetup default_bridge(const std::vector<std::string>& ports, BitRate rate);

inline constexpr BitRate default_switch_rate = gigabits(1);

}  // namespace mrc::config
