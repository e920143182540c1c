#include <fmt/format.h>

#include "harness/io/ports/host.hpp"
#include "harness/testbed/host_checks.hpp"
#include "harness/testbed/links.hpp"
#include "harness/testbed/switch_control.hpp"
#include "harness/testbed/testbed.hpp"

namespace mrc::testbed {
namespace {

using namespace std::chrono_literals;

/// A port whose speed the set-up has changed trains its link anew.
constexpr Duration link_timeout = 20s;

class LiveSwitchTestbed : public Testbed {
 public:
  LiveSwitchTestbed(config::SwitchRig rig, ports::Backend backend, std::unique_ptr<SwitchControl> control)
      : rig_(std::move(rig)), backend_(std::move(backend)), control_(std::move(control)) {
    for (std::size_t port = 0; port < rig_.ports.size(); ++port) {
      const tester::Host& host = rig_.layout.host(static_cast<Plane>(port));
      names_.push_back(rig_.ports[port].interface);
      presences_.push_back(
          {host.ipv4 ? std::vector{host.ipv6, *host.ipv4} : std::vector{host.ipv6}, host.vlan});
    }
  }

  Environment environment() const override { return Environment::live; }

  Wire wire() const override { return Wire::bare_cable; }
  std::string version() const override { return version_; }

  void open(const tester::Profile& profile, RigChecks& checks) override {
    const IpAddress tester = address_to_check();
    check_host(gather_facts(names_, tester), {.tester = tester}, profile, checks);
    checks.insist();
    checks.examine("ports", "", [&] {
      link_.emplace(ports::open_ports(backend_, names_), presences_, ports::Idle::spin);
      return fmt::format("opened with {}", name(backend_.driver));
    });

    checks.examine("setup", "", [&] {
      version_ = control_->set_up(*link_);
      return "the switch is set up";
    });
    check_links(std::min(link_timeout, rig_.hook_timeout), checks);

    tester::Fixture& fixture =
        fixture_.emplace(tester::Fixture{.clock = *link_,
                                         .layout = rig_.layout,
                                         .queue_pause = control_->can_pause() ? control_.get() : nullptr});
    for (const config::SwitchRigPort& port : rig_.ports) {
      const auto plane = static_cast<Plane>(fixture.planes.size());
      checks.examine("neighbour", port.interface, [&] {
        const MacAddress mac =
            port.switch_mac ? *port.switch_mac : resolve_or_fail(*link_, plane, *port.gateway);
        fixture.planes.push_back({link_->port(plane), link_->mac(plane), mac});
        return "the switch is " + to_string(mac);
      });
    }
  }

  const tester::Fixture& prepare(Seed seed) override {
    control_->reset(seed);
    RigChecks checks;
    check_links(0s, checks);
    discard_waiting_frames(fixture_->planes);
    return *fixture_;
  }

  std::string counters() override { return control_->counters(); }
  void close() override { control_->clean_up(); }

 private:
  /// One of the tester's IPv6 addresses: if the kernel has any of them, that one.
  IpAddress address_to_check() const {
    const auto owned = std::ranges::find_if(presences_, [](const ports::Presence& p) {
      return ports::find_address(p.addresses.front()).has_value();
    });
    return (owned == presences_.end() ? presences_.front() : *owned).addresses.front();
  }

  void check_links(Duration patience, RigChecks& checks) {
    examine_links(*link_, patience, [&](Plane plane) { return rig_.layout.label(plane); }, checks);
    checks.insist();
  }

  config::SwitchRig rig_;
  ports::Backend backend_;
  std::string version_;
  std::vector<std::string> names_;
  std::vector<ports::Presence> presences_;
  std::optional<ports::LiveLink> link_;
  std::unique_ptr<SwitchControl> control_;
  std::optional<tester::Fixture> fixture_;
};

}  // namespace

std::unique_ptr<Testbed> make_private_switch_testbed(const tester::Profile& profile,
                                                     devices::SwitchAlteration alteration,
                                                     ports::Backend backend) {
  config::SwitchRig rig;
  std::unique_ptr<SwitchControl> control = serve_switch(profile, std::move(alteration), rig);
  return std::make_unique<LiveSwitchTestbed>(std::move(rig), std::move(backend), std::move(control));
}

std::unique_ptr<Testbed> make_live_switch_testbed(config::SwitchRig rig, ports::Backend backend) {
  std::unique_ptr<SwitchControl> control = make_hooks(rig);
  return std::make_unique<LiveSwitchTestbed>(std::move(rig), std::move(backend), std::move(control));
}

}  // namespace mrc::testbed
