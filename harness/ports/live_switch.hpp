// The switch model between real interfaces, in wall time.
#pragma once

#include <deque>

#include "harness/config/switch_file.hpp"
#include "harness/ports/neighbours.hpp"
#include "harness/ports/pcap_port.hpp"

namespace mrc::ports {

class LiveSwitch {
 public:
  /// Opens the interfaces, and starts the clock of the faults. Throws bench::RigError.
  LiveSwitch(config::SwitchSetup setup, Seed seed);

  /// Forwards until `end`, or until a signal comes.
  void run(std::optional<Instant> end);

  const switching::Switch& model() const { return *model_; }
  std::uint64_t received(std::size_t port) const { return ports_[port].received; }
  /// Frames that this host lost outside the model, because it was too slow or they exceeded the MTU.
  std::uint64_t lost(std::size_t port) { return ports_[port].raw_port.lost() + ports_[port].oversized; }
  /// The port has a neighbour that has never answered.
  bool unresolved(std::size_t port) const { return ports_[port].wanted.has_value(); }

 private:
  struct Port {
    explicit Port(const std::string& interface) : raw_port(interface) {}

    PcapPort raw_port;
    std::optional<Neighbours> neighbours;
    std::optional<IpAddress> wanted;
    std::uint64_t received = 0;
    std::uint64_t oversized = 0;
  };

  void receive(switching::PortId id);
  void transmit();
  void solicit();

  std::deque<Port> ports_;
  std::optional<switching::Switch> model_;
};

}  // namespace mrc::ports
