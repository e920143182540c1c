#include <fmt/core.h>

#include "harness/agent/remote_agent.hpp"
#include "harness/ports/live_link.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {
namespace {

class LiveStage : public Stage {
 public:
  explicit LiveStage(config::Rig rig) : rig_(std::move(rig)) {}

  Environment environment() const override { return Environment::live; }

  const bench::Fixture& prepare(Seed /*seed*/) override {
    if (!fixture_) {
      open();
    }
    agent_->call(bench::Reset{});
    // What is left from the last case belongs in no capture. The bound is for a link that is flooded.
    for (const bench::PlaneLink& plane : fixture_->planes) {
      for (int dropped = 0; dropped < 100'000 && plane.port.receive(); ++dropped) {
      }
    }
    return *fixture_;
  }

 private:
  void open() {
    std::vector<std::string> interfaces;
    interfaces.reserve(rig_.planes.size());
    for (const config::RigPlane& plane : rig_.planes) {
      interfaces.push_back(plane.interface);
    }
    link_.emplace(interfaces, rig_.addressing.tester, rig_.addressing.vlan);
    agent_.emplace(
        rig_.agent_command, rig_.agent_timeout,
        [this](std::span<pollfd> descriptors, Instant deadline) { link_->wait(descriptors, deadline); });

    std::vector<bench::PlaneLink> planes;
    for (std::size_t index = 0; index < rig_.planes.size(); ++index) {
      const Plane plane{static_cast<std::uint8_t>(index)};
      planes.push_back({link_->port(plane), link_->mac(plane), next_hop(plane)});
    }
    fixture_.emplace(bench::Fixture{std::move(planes), *agent_, *link_, rig_.addressing});
  }

  MacAddress next_hop(Plane plane) {
    const config::RigPlane& wanted = rig_.planes.at(raw(plane));
    const IpAddress neighbour = wanted.gateway.value_or(rig_.addressing.device);
    const std::optional<MacAddress> mac =
        wanted.next_hop_mac ? wanted.next_hop_mac : link_->resolve(plane, neighbour);
    if (!mac) {
      throw bench::RigError(fmt::format(
          "nothing on {} answers {} for {}; check the cable, that both ends are up, and "
          "the addresses and VLAN in the rig",
          wanted.interface, neighbour.is_v4() ? "ARP" : "neighbour discovery", to_string(neighbour)));
    }
    return *mac;
  }

  config::Rig rig_;
  std::optional<ports::LiveLink> link_;
  std::optional<agent::RemoteAgent> agent_;
  std::optional<bench::Fixture> fixture_;
};

}  // namespace

std::unique_ptr<Stage> make_live_stage(config::Rig rig) {
  return std::make_unique<LiveStage>(std::move(rig));
}

}  // namespace mrc::runner
