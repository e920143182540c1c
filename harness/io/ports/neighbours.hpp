// ARP and IPv6 neighbour discovery for an address that the kernel does not own.
// This is the only user of libtins: it repairs UDP lengths and checksums, so MRC frames must not pass it.
#pragma once

#include <map>

#include "reference/wire/packet.hpp"

namespace mrc::ports {

/// One plane's neighbour table. It does no I/O.
class Neighbours {
 public:
  Neighbours(MacAddress mac, IpAddress address, std::optional<wire::VlanTag> vlan)
      : mac_(mac), address_(address), vlan_(vlan) {}

  struct Outcome {
    bool consumed = false;  ///< It was ARP or neighbour discovery.
    std::optional<Buffer> reply;
  };
  /// Takes any bytes.
  Outcome handle_frame(Bytes frame);

  /// The frame that asks who has `target`, which is of the same IP version as our address.
  Buffer solicit(const IpAddress& target) const;
  std::optional<MacAddress> find(const IpAddress& address) const;

 private:
  MacAddress mac_;
  IpAddress address_;
  std::optional<wire::VlanTag> vlan_;
  std::map<IpAddress, MacAddress> known_;
};

}  // namespace mrc::ports
