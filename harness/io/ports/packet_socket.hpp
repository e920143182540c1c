// The packet socket that DPDK's af_packet driver has opened on an interface. The driver does not hand it out.
#pragma once

#include <cstdint>
#include <string>

namespace mrc::ports {

class PacketSocket {
 public:
  /// Finds it among this process's descriptors, and makes it take every incoming frame and no outgoing one,
  /// or else none at all. Throws tester::RigError.
  PacketSocket(const std::string& interface, bool receives);

  /// How many frames have found its ring full.
  std::uint64_t dropped();

 private:
  int descriptor_ = -1;
  std::uint64_t dropped_ = 0;
};

}  // namespace mrc::ports
