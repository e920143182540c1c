// Ports and a clock in real time: one host address on real interfaces, one for each plane. Every wait
// goes through here, so ARP and neighbour discovery are answered whatever is being waited for.
#pragma once

#include <poll.h>

#include <deque>

#include "harness/ports/neighbours.hpp"
#include "harness/ports/pcap_port.hpp"

namespace mrc::ports {

class LiveLink : public bench::Clock {
 public:
  /// Throws RigError if an interface cannot be opened.
  LiveLink(const std::vector<std::string>& interfaces, IpAddress address, std::optional<wire::VlanTag> vlan);

  std::size_t planes() const { return ports_.size(); }
  /// Neighbour traffic does not come out of it.
  bench::Port& port(Plane plane) { return ports_.at(raw(plane)); }
  MacAddress mac(Plane plane) const { return ports_.at(raw(plane)).mac; }

  /// Asks for the MAC address of `neighbour`, unless it is known. Each attempt takes 100 ms.
  std::optional<MacAddress> resolve(Plane plane, const IpAddress& neighbour, int attempts = 30);
  /// Returns when a frame has arrived, one of `others` is ready (see its revents), or at `deadline`.
  void wait(std::span<pollfd> others, Instant deadline);

  Instant now() override;
  /// Returns within a millisecond, because what the agent would report can change without a frame.
  void advance(Instant deadline) override;
  /// The longest that advance() overslept.
  Duration take_uncertainty() override;

 private:
  struct LivePort : bench::Port {
    LivePort(const std::string& interface, IpAddress address, std::optional<wire::VlanTag> vlan);
    void send(Bytes frame) override { raw_port.send(frame); }
    std::optional<bench::Arrival> receive() override;
    std::uint64_t lost() override { return overflowed + raw_port.lost(); }
    /// Moves frames from the interface to the inbox, and answers neighbours.
    void pump();

    MacAddress mac;
    PcapPort raw_port;
    Neighbours neighbours;
    std::deque<bench::Arrival> inbox;
    std::uint64_t overflowed = 0;
  };

  std::deque<LivePort> ports_;
  Duration worst_lateness_{};
};

}  // namespace mrc::ports
