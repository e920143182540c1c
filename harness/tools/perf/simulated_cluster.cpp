// Built-in devices as hosts of the fabric simulator.
#include <fmt/format.h>

#include "conformance/devices/altered_device.hpp"
#include "conformance/devices/fabric_nic.hpp"
#include "conformance/devices/models.hpp"
#include "conformance/load/load_agent.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/report/wording.hpp"
#include "harness/tools/perf/cluster.hpp"
#include "reference/fabric/clos.hpp"
#include "reference/fabric/network.hpp"

namespace mrc::perf {
namespace {

using namespace std::chrono_literals;

class SimulatedCluster : public Cluster {
 public:
  SimulatedCluster(fabric::Scenario scenario, const std::vector<config::Member>& members,
                   std::function<devices::Alteration(std::size_t)> plant)
      : Cluster(members), scenario_(std::move(scenario)), plant_(std::move(plant)) {
    const fabric::Topology& topology = scenario_.topology;
    hosts.resize(std::min<std::size_t>(hosts.size(), topology.hosts()));
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      hosts[host].member.address = address_of(topology, id_of(host));
      places_[id_of(host)] = host;
    }
    const fabric::Place link = topology.leaves > 1 ? fabric::Place{.plane = 0, .leaf = 0, .spine = 0}
                                                   : fabric::Place{.plane = 0, .host = 0};
    scenario_.faults = {{{link}, off}, {{{.host = 0}}, off}};
    scenario_.make_nic = [this](fabric::HostId id, const endpoint::Settings& settings, Seed seed) {
      return make_nic(places_.at(id), settings, seed);
    };
  }

  Environment environment() const override { return Environment::virtual_time; }
  std::string topology() const override {
    const fabric::Topology& fabric = scenario_.topology;
    return fmt::format(
        "The simulated fabric of the scenario {}: {} x {:g} Gb/s to each host, {} and {} in "
        "each plane, {} a link, forwarding by {}. The hosts are dealt to the leaves in turn.",
        scenario_.name, fabric.planes, static_cast<double>(fabric.host_rate) / 1e9,
        report::counted(fabric.leaves, "leaf", "leaves"), report::counted(fabric.spines, "spine"),
        to_string(fabric.latency), name(fabric.forwarding));
  }
  Pace pace() const override {
    return {.length = 2ms, .soak = 2ms, .look = 200us, .patience = 200ms, .most_messages = 50'000};
  }

  void prepare(Seed seed) override {
    agents_.clear();
    agents_.resize(hosts.size());
    network_.emplace(scenario_, seed, std::nullopt);
    network_->on_completion([this](fabric::HostId id, Qpn /*qpn*/) { agents_[places_.at(id)]->step(); });
  }
  tester::Agent& agent(std::size_t host) override {
    network_->nic(id_of(host));
    return *agents_[host];
  }
  Instant now() override { return network_->now(); }
  void advance(Instant until) override {
    ports::throw_if_interrupted();
    do {
      Instant stop = until;
      for (std::size_t host = 0; host < agents_.size(); ++host) {
        if (agents_[host]) {
          agents_[host]->step();
          network_->wake(id_of(host));
          stop = *earliest(stop, agents_[host]->next_step());
        }
      }
      while (network_->next_event() <= stop) {
        network_->step();
      }
      network_->advance_to(std::max(stop, now()));
    } while (now() < until);
  }

  void complete(Connection& connection, std::size_t from, std::size_t to, bool lists_evs,
                Random& random) const override {
    connection.pmtu = scenario_.connection.pmtu;
    connection.retry.timeout = scenario_.connection.retry.timeout;
    connection.peer_trim_nack = connection.peer_trim_nack && scenario_.connection.peer_trim_nack;
    fabric::Scenario wanted{.topology = scenario_.topology, .endpoint = scenario_.endpoint};
    wanted.endpoint.ev_profile.mode = lists_evs ? EvMode::listed : wanted.endpoint.ev_profile.mode;
    connection.ev_profile = ev_profile(wanted, id_of(from), id_of(to), Seed{random.next()});
  }

  bool can_cut_link() const override {
    return scenario_.topology.planes * (scenario_.topology.leaves > 1 ? scenario_.topology.spines : 1) > 1;
  }
  void cut_link(bool is_down) override {
    network_->faults().change(0, is_down ? switching::Impairment{switching::Action::fail} : off);
  }
  bool can_lose() const override { return true; }
  void set_loss(double share) override { network_->faults().change(1, {.probability = share}); }

 private:
  static constexpr switching::Impairment off{.from = Duration::max()};

  fabric::HostId id_of(std::size_t host) const {
    const fabric::Topology& topology = scenario_.topology;
    return static_cast<fabric::HostId>(host % topology.leaves * topology.hosts_per_leaf +
                                       host / topology.leaves);
  }

  std::unique_ptr<endpoint::Transport> make_nic(std::size_t host, endpoint::Settings settings, Seed seed) {
    // The scenario's is only an outline, which complete() fills in for each QP.
    settings.ev_profile = {};
    const tester::Profile& profile = hosts[host].member.profile;
    const devices::Attachment attachment{settings.address, settings.macs, settings.vlan,
                                         [this](const IpAddress& /*peer*/) { return network_->next_hops(); },
                                         tester::fabric_scale};
    std::unique_ptr<devices::Device> device = make_device(profile.model.value(), settings, attachment, seed);
    if (plant_) {
      device = std::make_unique<devices::AlteredDevice>(std::move(device), plant_(host), profile);
    }
    agents_[host] = std::make_unique<load::LoadAgent>(*device, [this] { return now(); });
    return make_fabric_nic(std::move(device));
  }

  fabric::Scenario scenario_;
  std::function<devices::Alteration(std::size_t)> plant_;
  std::map<fabric::HostId, std::size_t> places_;
  std::optional<fabric::Network> network_;
  /// Each is null until its host is used. What a call has posted leaves at the next advance().
  std::vector<std::unique_ptr<load::LoadAgent>> agents_;
};

}  // namespace

std::unique_ptr<Cluster> make_simulated_cluster(fabric::Scenario scenario,
                                                const std::vector<config::Member>& members,
                                                std::function<devices::Alteration(std::size_t)> plant) {
  return std::make_unique<SimulatedCluster>(std::move(scenario), members, std::move(plant));
}

}  // namespace mrc::perf
