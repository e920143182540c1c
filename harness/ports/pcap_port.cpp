#include "harness/ports/pcap_port.hpp"

#include <fmt/core.h>
#include <pcap/pcap.h>
#include <poll.h>

#include <cerrno>

#include "harness/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

// In immediate mode the ring has one slot of the snap length for each frame, so the default snap length
// would leave room for only a few dozen. These hold about 7,000.
constexpr int snap_length = 9216;
constexpr int buffer_bytes = 64 << 20;

}  // namespace

PcapPort::PcapPort(std::string interface) : interface_(std::move(interface)), handle_(nullptr, pcap_close) {
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  handle_.reset(pcap_create(interface_.c_str(), error.data()));
  if (!handle_) {
    throw bench::RigError(fmt::format("cannot open interface {}: {}", interface_, error.data()));
  }
  pcap* handle = handle_.get();
  pcap_set_snaplen(handle, snap_length);
  pcap_set_buffer_size(handle, buffer_bytes);
  pcap_set_immediate_mode(handle, 1);
  // Neighbour solicitations go to a multicast group that the kernel has not joined.
  pcap_set_promisc(handle, 1);
  pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO);

  const int status = pcap_activate(handle);
  if (status == PCAP_ERROR_PERM_DENIED) {
    throw bench::RigError(
        fmt::format("no permission to use raw frames on {}; run as root, or grant CAP_NET_RAW", interface_));
  }
  if (status == PCAP_ERROR_IFACE_NOT_UP) {
    throw bench::RigError(fmt::format("interface {0} is down; try: ip link set {0} up", interface_));
  }
  if (status < 0 || pcap_setdirection(handle, PCAP_D_IN) != 0 ||
      pcap_setnonblock(handle, 1, error.data()) != 0) {
    fail("open");
  }
  if (pcap_datalink(handle) != DLT_EN10MB) {
    throw bench::RigError(fmt::format("interface {} is not Ethernet", interface_));
  }
}

void PcapPort::fail(std::string_view doing) const {
  throw bench::RigError(
      fmt::format("cannot {} interface {}: {}", doing, interface_, pcap_geterr(handle_.get())));
}

void PcapPort::send(Bytes frame) {
  // A full queue drains in microseconds. One that does not is a dead link, and the frame counts as lost.
  for (int attempt = 0; attempt < 5; ++attempt) {
    if (pcap_inject(handle_.get(), frame.data(), frame.size()) >= 0) {
      return;
    }
    if (errno == EMSGSIZE) {
      throw FrameTooLong(
          fmt::format("a frame of {0} bytes exceeds the MTU of {1}; try: ip link set {1} mtu 9000, "
                      "or lower pmtu in the profile",
                      frame.size(), interface_));
    }
    if (errno != EAGAIN && errno != ENOBUFS && errno != EINTR) {
      fail("send on");
    }
    poll(nullptr, 0, 1);
  }
  ++unsent_or_cut_;
}

std::optional<bench::Arrival> PcapPort::receive() {
  pcap_pkthdr* header = nullptr;
  const std::uint8_t* data = nullptr;
  int status = 0;
  while ((status = pcap_next_ex(handle_.get(), &header, &data)) == 1) {
    if (header->caplen == header->len) {
      // With nanosecond precision, tv_usec holds nanoseconds.
      const Duration stamp = std::chrono::seconds(header->ts.tv_sec) + Duration(header->ts.tv_usec);
      return bench::Arrival{from_system_time(stamp), Buffer(data, data + header->caplen)};
    }
    ++unsent_or_cut_;
  }
  if (status < 0) {
    fail("read from");
  }
  return std::nullopt;
}

std::uint64_t PcapPort::lost() {
  pcap_stat counts{};
  if (pcap_stats(handle_.get(), &counts) != 0) {
    fail("get the drop counters of");
  }
  return unsent_or_cut_ + counts.ps_drop + counts.ps_ifdrop;
}

int PcapPort::descriptor() const {
  return pcap_get_selectable_fd(handle_.get());
}

}  // namespace mrc::ports
