// The switch model between real interfaces, in wall time.
#pragma once

#include "harness/config/switch_file.hpp"
#include "harness/io/ports/neighbours.hpp"
#include "harness/io/ports/waiter.hpp"

namespace mrc::ports {

class LiveSwitch {
 public:
  /// `ports` are those of `setup`, in its order. This starts the clock of the faults.
  LiveSwitch(config::SwitchSetup setup, RawPorts ports, Seed seed);

  /// Forwards until `end`, or until a signal comes.
  void run(std::optional<Instant> end);

  const switching::Switch& model() const { return *model_; }
  std::uint64_t received(std::size_t port) const { return ports_[port].received; }
  /// Frames that this host lost outside the model, because it was too slow or they exceeded the MTU.
  std::uint64_t lost(std::size_t port) { return ports_[port].raw_port->lost(); }
  /// The port has a neighbour that has never answered.
  bool unresolved(std::size_t port) const { return ports_[port].wanted.has_value(); }

 private:
  struct Port {
    std::unique_ptr<RawPort> raw_port;
    std::optional<Neighbours> neighbours;
    std::optional<IpAddress> wanted;
    std::uint64_t received = 0;
  };

  bool receive(switching::PortId id);
  void transmit();
  void solicit();

  Waiter waiter_;
  std::vector<Port> ports_;
  std::optional<switching::Switch> model_;
};

}  // namespace mrc::ports
