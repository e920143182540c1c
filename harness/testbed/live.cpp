#include <fmt/format.h>

#include "harness/io/agent/protocol.hpp"
#include "harness/io/agent/remote_agent.hpp"

#include "harness/config/port_name.hpp"
#include "harness/io/ports/live_link.hpp"
#include "harness/io/ports/private_veth.hpp"
#include "harness/testbed/host_checks.hpp"
#include "harness/testbed/links.hpp"
#include "harness/testbed/testbed.hpp"

namespace mrc::testbed {
namespace {

using namespace std::chrono_literals;

class LiveTestbed : public Testbed {
 public:
  LiveTestbed(config::Rig rig, ports::Backend backend) : rig_(std::move(rig)), backend_(std::move(backend)) {}

  Environment environment() const override { return Environment::live; }
  Wire wire() const override { return rig_.bare_cable ? Wire::bare_cable : Wire::unknown; }
  std::string port_name(Plane plane) const override { return rig_.planes.at(raw(plane)).interface; }

  void open(const tester::Profile& profile, RigChecks& checks) override {
    check_host(gather_facts(port_names(), rig_.addressing.tester), rig_.addressing, profile, checks);
    checks.insist();
    checks.examine("ports", "", [&] { return open_ports(); });
    // The agent comes before the links, since it may be what brings their far ends up.
    try {
      checks.examine("agent", "", [&] { return start_agent(); });
    } catch (const tester::RigError&) {
      // A link that DPDK has only just started may still be training.
      if (backend_.driver != ports::Driver::dpdk) {
        examine_links(0s, checks);
      }
      throw;
    }
    examine_links(link_->raw_port({}).link_timeout(), checks);
    checks.insist();

    std::vector<tester::PlaneLink> planes;
    for (std::size_t index = 0; index < rig_.planes.size(); ++index) {
      const auto plane = static_cast<Plane>(index);
      checks.examine("neighbour", port_name(plane), [&] {
        planes.push_back({link_->port(plane), link_->mac(plane), next_hop(plane)});
        return "the next hop is " + to_string(planes.back().next_hop_mac);
      });
    }
    checks.add({"host", "tester", Health::ok, ports::describe_host(port_names())});
    checks.add(judge_jitter(measure_lateness(), profile.timing));
    fixture_.emplace(tester::Fixture{std::move(planes), {&*agent_}, *link_, rig_.addressing});
  }

  void close() override { agent_->call(tester::Reset{}); }

  const tester::Fixture& prepare(Seed /*seed*/) override {
    agent_->call(tester::Reset{});
    check_links();
    discard_waiting_frames(fixture_->planes);
    return *fixture_;
  }

 private:
  /// A port that a case has disabled may take long to train its link again.
  void check_links() {
    RigChecks checks;
    examine_links(std::max<Duration>(link_->raw_port({}).link_timeout(), rig_.agent_timeout), checks);
    checks.insist();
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
      // The dynamic loader ends a program with the same status as a shell that has not found it.
      if (std::string_view(missing.what()).find("shared libraries") != std::string_view::npos) {
        throw Fault(
            fmt::format(
                "{}. That library is not on the agent's library path; over ssh, no login script sets it",
                missing.what()),
            "echo LIBRARY_FOLDER | sudo tee /etc/ld.so.conf.d/mrc.conf && sudo ldconfig");
      }
      throw Fault(
          fmt::format("{}. Give its path in the rig, or install it on the device's host", missing.what()),
          "./dev agent HEADERS LIBRARY && sudo install build/bin/mrc-agent /usr/local/bin");
    } catch (const tester::RigError& error) {
      // The command may hold a password, and this goes into the report.
      throw Fault(error.what(), "THE_RIGS_AGENT_COMMAND </dev/null");
    }
    return fmt::format("it speaks protocol version {}", agent::protocol_version);
  }

  void examine_links(Duration patience, RigChecks& checks) {
    testbed::examine_links(
        *link_, patience,
        [&](Plane plane) { return fmt::format("plane {} of {}", raw(plane) + 1, rig_.planes.size()); },
        checks);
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
  std::optional<tester::Fixture> fixture_;
};

}  // namespace

std::unique_ptr<Testbed> make_live_testbed(config::Rig rig, ports::Backend backend) {
  return std::make_unique<LiveTestbed>(std::move(rig), std::move(backend));
}

config::Rig private_rig(const std::string& program, const std::string& dut, Seed seed) {
  const tester::Addressing addressing = default_addressing();
  config::Rig rig{.agent_command = {program, "endpoint", "--dut", dut, "--address",
                                    to_string(addressing.device), "--seed", std::to_string(raw(seed))},
                  .addressing = addressing,
                  .bare_cable = true};
  std::vector<std::pair<std::string, std::string>> pairs;
  for (std::size_t plane = 0; plane < default_planes; ++plane) {
    const auto& [near_end, far_end] =
        pairs.emplace_back(fmt::format("tester{}", plane), fmt::format("device{}", plane));
    rig.planes.push_back({near_end});
    rig.agent_command.insert(rig.agent_command.end(), {"--interface", far_end});
  }
  ports::enter_private_veth(pairs);
  return rig;
}

}  // namespace mrc::testbed
