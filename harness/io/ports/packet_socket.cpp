#include "harness/io/ports/packet_socket.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <filesystem>

#include "conformance/tester/agent.hpp"

namespace mrc::ports {
namespace {

int find_socket(int interface) {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    sockaddr_ll address{};
    socklen_t size = sizeof address;
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 &&
        address.sll_family == AF_PACKET && address.sll_ifindex == interface) {
      return descriptor;
    }
  }
  return -1;
}

}  // namespace

PacketSocket::PacketSocket(const std::string& interface, bool receives) {
  const auto index = static_cast<int>(if_nametoindex(interface.c_str()));
  descriptor_ = find_socket(index);
  const auto set = [&](int level, int option, const auto& value) {
    return setsockopt(descriptor_, level, option, &value, sizeof value) == 0;
  };
  // Unlike the driver's own promiscuous mode, this one ends with the process.
  const packet_mreq everything{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC};
  sock_filter refuse BPF_STMT(BPF_RET | BPF_K, 0);
  const bool adjusted = receives ? set(SOL_PACKET, PACKET_ADD_MEMBERSHIP, everything) &&
                                       set(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
                                 : set(SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{1, &refuse});
  if (!adjusted || fcntl(descriptor_, F_SETFD, FD_CLOEXEC) != 0) {
    throw tester::RigError("cannot reach DPDK's socket on " + interface +
                           ", so its losses would go unseen; use --backend pcap");
  }
}

std::uint64_t PacketSocket::dropped() {
  // Reading the counters clears them.
  tpacket_stats counts{};
  socklen_t size = sizeof counts;
  getsockopt(descriptor_, SOL_PACKET, PACKET_STATISTICS, &counts, &size);
  return dropped_ += counts.tp_drops;
}

}  // namespace mrc::ports
