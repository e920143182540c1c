#include "harness/io/ports/dpdk_port.hpp"

#include <fmt/format.h>
#include <rte_ethdev.h>

#include <cstring>
#include <thread>
#include <utility>

#include "harness/config/port_name.hpp"
#include "harness/io/ports/dpdk_runtime.hpp"
#include "harness/io/ports/host.hpp"
#include "harness/io/ports/packet_socket.hpp"
#include "harness/io/ports/wall_time.hpp"

namespace mrc::ports {
namespace {

using config::PortKind;

constexpr std::size_t ethernet_header = 14;
constexpr std::size_t vlan_tag = 4;

/// Some drivers, such as ionic and bonded mlx5, do not name a port after its device. RTE_MAX_ETHPORTS if
/// there is none.
std::uint16_t first_port_of(const std::string& device) {
  rte_dev_iterator matches{};
  if (rte_eth_iterator_init(&matches, device.c_str()) != 0) {
    return RTE_MAX_ETHPORTS;
  }
  const std::uint16_t id = rte_eth_iterator_next(&matches);
  rte_eth_iterator_cleanup(&matches);
  return id;
}

class DpdkPort : public RawPort {
 public:
  DpdkPort(std::shared_ptr<DpdkRuntime> runtime, const std::string& name, const std::string& device,
           const PortOptions& options);
  ~DpdkPort() override;

  MacAddress mac() const override { return mac_; }
  bool has_link() const override;
  /// A NIC trains its link anew when DPDK starts it, and the other end of a memif may still be starting.
  Duration link_timeout() const override {
    return socket_ ? RawPort::link_timeout() : std::chrono::seconds(20);
  }
  std::optional<Received> receive() override;
  int descriptor() const override { return -1; }
  Duration take_blur() override { return std::exchange(blur_, {}); }
  std::uint64_t missed() override;

 private:
  void configure(PortKind kind, const PortOptions& options);
  void expect(int result, std::string_view doing) const;
  MutableBytes place(std::size_t index, std::size_t size) override;
  std::size_t transmit(std::size_t first, std::size_t end) override;
  void discard(std::size_t first, std::size_t end) override;
  bool is_too_long(const rte_mbuf* frame) const;
  void fetch_burst();
  void await_departures() const;

  std::shared_ptr<DpdkRuntime> runtime_;
  std::uint16_t id_;
  MacAddress mac_;
  rte_mempool* pool_ = nullptr;
  /// Under af_packet. That driver neither counts what its ring misses, nor says when a frame is too long.
  std::optional<PacketSocket> socket_;
  std::size_t longest_untagged_ = 0;

  std::array<rte_mbuf*, burst> outgoing_{};
  std::array<rte_mbuf*, burst> incoming_{};
  std::size_t fetched_ = 0;
  std::size_t handed_out_ = 0;
  std::uint64_t split_ = 0;
  std::uint64_t queued_in_all_ = 0;
  /// A frame is stamped when it is fetched. It came at some time since the queue was last seen empty.
  Instant fetched_at_;
  Instant emptied_at_ = wall_now();
  Duration blur_{};
};

DpdkPort::DpdkPort(std::shared_ptr<DpdkRuntime> runtime, const std::string& name, const std::string& device,
                   const PortOptions& options)
    : RawPort(name, options),
      runtime_(std::move(runtime)),
      id_(first_port_of(device)),
      longest_untagged_(options.longest_frame) {
  const PortKind kind = config::kind_of_port(name);
  if (id_ == RTE_MAX_ETHPORTS) {
    DpdkRuntime::fail(fmt::format(
        "DPDK has no port {}{}", name,
        kind == PortKind::pci
            ? "; see that a DPDK driver has it, or mlx5_core if it is NVIDIA's: dpdk-devbind.py --status"
            : ""));
  }
  configure(kind, options);
  rte_ether_addr address{};
  expect(rte_eth_macaddr_get(id_, &address), "get the address of");
  std::memcpy(mac_.octets.data(), &address, mac_.octets.size());
  if (kind == PortKind::interface) {
    socket_.emplace(name, options.receives);
    longest_untagged_ = std::min(longest_untagged_, inspect_interface(name).mtu + ethernet_header);
  }
}

void DpdkPort::configure(PortKind kind, const PortOptions& options) {
  rte_eth_dev_info info{};
  expect(rte_eth_dev_info_get(id_, &info), "query");
  // The software drivers refuse a jumbo MTU, and need none.
  rte_eth_conf configuration{};
  if (kind == PortKind::pci) {
    configuration.rxmode.mtu = std::min<std::uint32_t>(
        info.max_mtu, static_cast<std::uint32_t>(options.longest_frame - ethernet_header - 2 * vlan_tag));
    longest_untagged_ = configuration.rxmode.mtu + ethernet_header;
  }
  expect(rte_eth_dev_configure(id_, 1, 1, &configuration), "configure");
  // Some drivers take the MTU only from this call. If it fails, the checks of the path's MTU show that.
  if (kind == PortKind::pci) {
    rte_eth_dev_set_mtu(id_, static_cast<std::uint16_t>(configuration.rxmode.mtu));
  }

  std::uint16_t receive_slots = kind == PortKind::pci ? 4096 : 256;
  std::uint16_t send_slots = kind == PortKind::pci ? 1024 : 256;
  expect(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &receive_slots, &send_slots), "size the queues of");
  constexpr unsigned cached = 128;
  const int node = rte_eth_dev_socket_id(id_);
  // Some drivers fill further rings from the pool.
  const unsigned buffers = 4 * cached + (kind == PortKind::pci ? 4 : 1) * receive_slots + send_slots;
  pool_ = rte_pktmbuf_pool_create(fmt::format("port{}", id_).c_str(), buffers, cached, 0,
                                  static_cast<std::uint16_t>(RTE_PKTMBUF_HEADROOM + runtime_->buffer_size()),
                                  node);
  expect(pool_ == nullptr ? -rte_errno : 0, "get packet buffers for");
  expect(rte_eth_rx_queue_setup(id_, 0, receive_slots, static_cast<unsigned>(node), nullptr, pool_),
         "set up");
  expect(rte_eth_tx_queue_setup(id_, 0, send_slots, static_cast<unsigned>(node), nullptr), "set up");
  expect(rte_eth_dev_start(id_), "start");
  // Neighbour solicitations go to a multicast group.
  if (kind == PortKind::pci && options.receives) {
    const int result = rte_eth_promiscuous_enable(id_);
    expect(result == -ENOTSUP ? 0 : result, "take every frame on");
  }
}

DpdkPort::~DpdkPort() {
  // Stopping or closing an af_packet port would take its interface down.
  if (!socket_) {
    await_departures();
    rte_eth_dev_stop(id_);
    rte_eth_dev_close(id_);
  }
}

/// Stopping a port discards what is still in its ring.
void DpdkPort::await_departures() const {
  const Instant deadline = wall_now() + std::chrono::seconds(1);
  rte_eth_stats counts{};
  while (rte_eth_stats_get(id_, &counts) == 0 && counts.opackets + counts.oerrors < queued_in_all_ &&
         wall_now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

void DpdkPort::expect(int result, std::string_view doing) const {
  if (result < 0) {
    DpdkRuntime::fail(fmt::format("DPDK cannot {} {}: {}", doing, name(), rte_strerror(-result)));
  }
}

bool DpdkPort::has_link() const {
  if (socket_) {
    return inspect_interface(name()).has_carrier;
  }
  rte_eth_link link{};
  return rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
}

MutableBytes DpdkPort::place(std::size_t index, std::size_t size) {
  if (size > runtime_->buffer_size()) {
    throw FrameTooLong(fmt::format("a frame of {} bytes exceeds the buffers of {}", size, name()));
  }
  rte_mbuf* frame = outgoing_.at(index) = rte_pktmbuf_alloc(pool_);
  expect(frame == nullptr ? -ENOBUFS : 0, "get a packet buffer for");
  return {reinterpret_cast<std::uint8_t*>(rte_pktmbuf_append(frame, static_cast<std::uint16_t>(size))), size};
}

bool DpdkPort::is_too_long(const rte_mbuf* frame) const {
  const bool tagged =
      rte_pktmbuf_mtod(frame, const rte_ether_hdr*)->ether_type == RTE_BE16(RTE_ETHER_TYPE_VLAN);
  return frame->pkt_len > longest_untagged_ + (tagged ? vlan_tag : 0);
}

std::size_t DpdkPort::transmit(std::size_t first, std::size_t end) {
  std::size_t fitting = 0;
  while (first + fitting < end && !is_too_long(outgoing_[first + fitting])) {
    ++fitting;
  }
  if (fitting == 0) {
    reject_as_too_long(outgoing_[first]->pkt_len);
    discard(first, first + 1);
    return 1;
  }
  const std::size_t taken = rte_eth_tx_burst(id_, 0, &outgoing_[first], static_cast<std::uint16_t>(fitting));
  queued_in_all_ += taken;
  return taken;
}

void DpdkPort::discard(std::size_t first, std::size_t end) {
  rte_pktmbuf_free_bulk(&outgoing_[first], static_cast<unsigned>(end - first));
}

void DpdkPort::fetch_burst() {
  rte_pktmbuf_free_bulk(incoming_.data(), static_cast<unsigned>(fetched_));
  const Instant before = wall_now();
  fetched_ = rte_eth_rx_burst(id_, 0, incoming_.data(), burst);
  handed_out_ = 0;
  if (fetched_ > 0) {
    fetched_at_ = wall_now();
    blur_ = std::max(blur_, fetched_at_ - emptied_at_);
  }
  emptied_at_ = fetched_ < burst ? before : emptied_at_;
}

std::optional<Received> DpdkPort::receive() {
  if (handed_out_ == fetched_) {
    fetch_burst();
  }
  while (handed_out_ < fetched_) {
    rte_mbuf*& frame = incoming_[handed_out_++];
    const bool lacks_tag = (frame->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) != 0;
    if (frame->nb_segs == 1 && (!lacks_tag || rte_vlan_insert(&frame) == 0)) {
      return Received{fetched_at_, {rte_pktmbuf_mtod(frame, const std::uint8_t*), frame->data_len}};
    }
    ++split_;
  }
  return std::nullopt;
}

std::uint64_t DpdkPort::missed() {
  rte_eth_stats counts{};
  expect(rte_eth_stats_get(id_, &counts), "get the drop counters of");
  return split_ + counts.imissed + counts.ierrors + counts.oerrors + counts.rx_nombuf +
         (socket_ ? socket_->dropped() : 0);
}

}  // namespace

RawPorts open_dpdk_ports(const std::vector<std::string>& names, const std::vector<std::string>& eal,
                         const PortOptions& options) {
  for (const std::string& name : names) {
    if (config::kind_of_port(name) != PortKind::interface) {
      continue;
    }
    if (!may_use_raw_frames()) {
      throw tester::RigError(
          fmt::format("no permission to use raw frames on {}; run as root, or grant CAP_NET_RAW", name));
    }
    // The driver would bring it up.
    if (!inspect_interface(name).is_up) {
      throw tester::RigError(fmt::format("interface {0} is down; try: ip link set {0} up", name));
    }
  }
  const EalPlan plan = plan_eal(names, eal, options, lockable_bytes());
  const auto runtime = std::make_shared<DpdkRuntime>(plan);
  RawPorts ports;
  for (std::size_t i = 0; i < names.size(); ++i) {
    ports.push_back(std::make_unique<DpdkPort>(runtime, names[i], plan.devices[i], options));
  }
  return ports;
}

}  // namespace mrc::ports
