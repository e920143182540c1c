// Ports and a clock in real time: a host on real ports, one for each plane. Every wait goes through
// here, so ARP and neighbour discovery are answered whatever is being waited for.
#pragma once

#include <deque>
#include <functional>

#include "harness/io/ports/neighbours.hpp"
#include "harness/io/ports/waiter.hpp"

namespace mrc::ports {

/// Who the host is on one port. It asks for neighbours from the first address.
struct Presence {
  std::vector<IpAddress> addresses;
  std::optional<wire::VlanTag> vlan;
};

class LiveLink : public tester::Clock {
 public:
  /// With one address on every port, or a presence for each.
  LiveLink(RawPorts ports, IpAddress address, std::optional<wire::VlanTag> vlan, Idle idle = Idle::nap);
  LiveLink(RawPorts ports, const std::vector<Presence>& presences, Idle idle);

  std::size_t planes() const { return ports_.size(); }
  /// Neighbour traffic does not come out of it.
  tester::Port& port(Plane plane) { return ports_.at(raw(plane)); }
  /// For sending in bursts.
  RawPort& raw_port(Plane plane) { return *ports_.at(raw(plane)).raw_port; }
  MacAddress mac(Plane plane) const { return ports_.at(raw(plane)).raw_port->mac(); }

  /// Asks for the MAC address of `neighbour`, unless it is known. Each attempt takes 100 ms.
  std::optional<MacAddress> resolve(Plane plane, const IpAddress& neighbour, int attempts = 30);

  /// Takes a frame in place of its port's inbox, with no copy. It may send, and must not wait.
  using Sink = std::function<void(Plane, Bytes)>;
  /// Returns when a frame has arrived, one of `others` is ready (see its revents), or at `deadline`. True if
  /// it has left no frame waiting in a port.
  bool wait(std::span<pollfd> others, Instant deadline, const Sink& sink = {});

  Instant now() override;
  /// Returns within a millisecond, because what the agent would report can change without a frame.
  void advance(Instant deadline) override;
  /// The longest that advance() overslept, or that a frame may have waited for its timestamp.
  Duration take_uncertainty() override;

 private:
  struct LivePort : tester::Port {
    LivePort(Plane number, std::unique_ptr<RawPort> opened, const Presence& presence);
    void send(Bytes frame) override { raw_port->send(frame); }
    std::optional<tester::Arrival> receive() override;
    std::uint64_t lost() override { return overflowed + raw_port->lost(); }
    /// Moves frames from the port to `sink` or else the inbox, and answers neighbours. Returns how many
    /// came, which is at most `limit`.
    std::size_t pump(std::size_t limit, const Sink& sink = {});

    /// Whether it was ARP or neighbour discovery.
    bool answer(Bytes frame);

    Plane plane;
    std::unique_ptr<RawPort> raw_port;
    std::vector<Neighbours> neighbours;  ///< One for each address.
    std::deque<tester::Arrival> inbox;
    std::uint64_t overflowed = 0;
  };

  bool has_waiting_frames() const;

  Waiter waiter_;
  std::deque<LivePort> ports_;
  Duration worst_lateness_{};
};

}  // namespace mrc::ports
