#include <fmt/format.h>

#include "harness/agent/protocol.hpp"
#include "harness/agent/remote_agent.hpp"

#include "harness/config/port_name.hpp"
#include "harness/config/shell_word.hpp"
#include "harness/ports/live_link.hpp"
#include "harness/runner/host_checks.hpp"
#include "harness/runner/links.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {
namespace {

using namespace std::chrono_literals;

class LiveStage : public Stage {
 public:
  LiveStage(config::Rig rig, ports::Backend backend) : rig_(std::move(rig)), backend_(std::move(backend)) {}

  Environment environment() const override { return Environment::live; }
  Wire wire() const override { return rig_.bare_cable ? Wire::bare_cable : Wire::unknown; }
  std::string port_name(Plane plane) const override { return rig_.planes.at(raw(plane)).interface; }

  void open(const bench::Profile& profile, Checkup& checkup) override {
    check_host(gather_facts(port_names(), rig_.addressing.tester), rig_.addressing, profile, checkup);
    checkup.insist();
    checkup.examine("ports", "", [&] { return open_ports(); });
    // The agent comes before the links, since it may be what brings their far ends up.
    try {
      checkup.examine("agent", "", [&] { return start_agent(); });
    } catch (const bench::RigError&) {
      // A link that DPDK has only just started may still be training.
      if (backend_.driver != ports::Driver::dpdk) {
        examine_links(0s, checkup);
      }
      throw;
    }
    examine_links(link_->raw_port({}).link_patience(), checkup);
    checkup.insist();

    std::vector<bench::PlaneLink> planes;
    for (std::size_t index = 0; index < rig_.planes.size(); ++index) {
      const auto plane = static_cast<Plane>(index);
      checkup.examine("neighbour", port_name(plane), [&] {
        planes.push_back({link_->port(plane), link_->mac(plane), next_hop(plane)});
        return "the next hop is " + to_string(planes.back().next_hop_mac);
      });
    }
    checkup.add(judge_jitter(measure_lateness(), profile.timing));
    fixture_.emplace(bench::Fixture{std::move(planes), *agent_, *link_, rig_.addressing});
  }

  void close() override { agent_->call(bench::Reset{}); }

  const bench::Fixture& prepare(Seed /*seed*/) override {
    agent_->call(bench::Reset{});
    check_links();
    discard_waiting_frames(fixture_->planes);
    return *fixture_;
  }

 private:
  /// A port that a case has disabled may take long to train its link again.
  void check_links() {
    Checkup checkup;
    examine_links(std::max<Duration>(link_->raw_port({}).link_patience(), rig_.agent_timeout), checkup);
    checkup.insist();
  }

  std::vector<std::string> port_names() const { return config::interfaces_of(rig_.planes); }

  std::string open_ports() {
    link_.emplace(ports::open_ports(backend_, port_names()), rig_.addressing.tester, rig_.addressing.vlan,
                  ports::Idle::spin);
    return fmt::format("opened with {}", name(backend_.driver));
  }

  std::string start_agent() {
    try {
      agent_.emplace(
          rig_.agent_command, rig_.agent_timeout,
          [this](std::span<pollfd> descriptors, Instant deadline) { link_->wait(descriptors, deadline); });
    } catch (const agent::AgentMissing& missing) {
      throw Fault(
          fmt::format("{}. Give its path in the rig, or install it on the device's host", missing.what()),
          "./dev agent HEADERS LIBRARY && sudo install build/bin/mrc-agent /usr/local/bin");
    } catch (const bench::RigError& error) {
      throw Fault(error.what(), config::shell_line(rig_.agent_command) + " </dev/null");
    }
    return fmt::format("it speaks protocol version {}", agent::protocol_version);
  }

  void examine_links(Duration patience, Checkup& checkup) {
    runner::examine_links(
        *link_, patience,
        [&](Plane plane) { return fmt::format("plane {} of {}", raw(plane) + 1, rig_.planes.size()); },
        checkup);
  }

  MacAddress next_hop(Plane plane) {
    const config::RigPlane& wanted = rig_.planes.at(raw(plane));
    return wanted.next_hop_mac
               ? *wanted.next_hop_mac
               : resolve_or_fail(*link_, plane, wanted.gateway.value_or(rig_.addressing.device));
  }

  std::vector<Duration> measure_lateness() {
    std::vector<Duration> lateness(100);
    for (Duration& late : lateness) {
      const Instant due = link_->now() + 1ms;
      while (link_->now() < due) {
        link_->wait({}, due);
      }
      late = link_->now() - due;
    }
    return lateness;
  }

  config::Rig rig_;
  ports::Backend backend_;
  std::optional<ports::LiveLink> link_;
  std::optional<agent::RemoteAgent> agent_;
  std::optional<bench::Fixture> fixture_;
};

}  // namespace

std::unique_ptr<Stage> make_live_stage(config::Rig rig, ports::Backend backend) {
  return std::make_unique<LiveStage>(std::move(rig), std::move(backend));
}

}  // namespace mrc::runner
