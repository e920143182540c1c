#include <fmt/format.h>

#include "harness/io/ports/interrupt.hpp"
#include "harness/tools/health/fabric.hpp"
#include "reference/endpoint/ev_profile.hpp"
#include "reference/fabric/clos.hpp"
#include "reference/fabric/network.hpp"

namespace mrc::health {
namespace {

using fabric::HostId;

HostId host_of(const Fleet& fleet, const Node& node) {
  return static_cast<HostId>(&node - fleet.nodes.data());
}

class SimulatedProber : public Prober {
 public:
  SimulatedProber(const fabric::Scenario& scenario, const Fleet& fleet, const Node& node,
                  const std::vector<const Node*>& peers, Seed seed)
      : scenario_(scenario),
        wait_(fleet.wait),
        host_(host_of(fleet, node)),
        network_(scenario, seed, std::nullopt) {
    network_.on_completion([](HostId /*host*/, Qpn /*qpn*/) {});
    // Under SRv6, a peer knows the way back only from a QP of its own.
    for (const Node* peer : peers) {
      Connection connection = scenario.connection;
      connection.peer_address = node.address;
      connection.ev_profile = ev_profile(scenario, host_of(fleet, *peer), host_, derive(seed, peer->name));
      endpoint::Endpoint& far = network_.endpoint(host_of(fleet, *peer));
      endpoint::QueuePair& qp = far.qp(far.create_qp());
      qp.to_init();
      qp.to_rtr(connection, network_.next_hops());
    }
  }

  tester::DeviceInfo device() override {
    return {.name = "reference", .firmware = MRC_VERSION, .kind = tester::DeviceKind::software};
  }

  void probe(std::span<Probe> probes) override {
    ports::throw_if_interrupted();
    endpoint::Endpoint& own = network_.endpoint(host_);
    for (const Probe& probe : probes) {
      const Path& path = *probe.path;
      own.post_ev_probe(network_.now(), {probe.id, path.peer->address, path.format, path.ev,
                                         *network_.next_hops().front(), scenario_.queues.codepoints.no_trim});
    }
    network_.wake(host_);
    for (const Instant deadline = network_.now() + wait_; network_.next_event() <= deadline;) {
      network_.step();
    }
    for (const endpoint::EvProbeAnswer& answer : own.poll_ev_probe_answers()) {
      if (const auto probe = std::ranges::find(probes, answer.id, &Probe::id); probe != probes.end()) {
        probe->rtt = answer.rtt;
      }
    }
  }

 private:
  const fabric::Scenario& scenario_;
  Duration wait_;
  HostId host_;
  fabric::Network network_;
};

class SimulatedFabric : public Fabric {
 public:
  SimulatedFabric(fabric::Scenario scenario, Duration at, const Fleet& fleet)
      : scenario_(std::move(scenario)), fleet_(fleet) {
    std::erase_if(scenario_.faults,
                  [&](const fabric::Fault& fault) { return !fault.impairment.in_force(at); });
    for (fabric::Fault& fault : scenario_.faults) {
      fault.impairment.from = {};
      fault.impairment.until.reset();
    }
  }

  Ev ev(const Node& from, const Node& to, std::optional<std::size_t> spine) const override {
    EvProfile profile = ev_profile(scenario_, host_of(fleet_, from), host_of(fleet_, to), {});
    // The first field that varies chooses the spine.
    if (const auto field = std::ranges::find_if(profile.fields, [](const EvField& f) { return f.mask != 0; });
        field != profile.fields.end()) {
      field->max = field->min += static_cast<std::uint32_t>(spine.value_or(0));
    }
    const bool copies =
        scenario_.topology.srv6.srh == fabric::SrhUse::copy && profile.format == EvFormat::srv6_srh;
    Ev made = endpoint::generate_evs(profile.fields, profile.format, 1, {Plane{}}, {}).front();
    std::copy_n(made.value.begin(), copies ? wire::Srh::segment_size : 0,
                made.value.begin() + wire::Srh::segment_size);
    return made;
  }

  std::unique_ptr<Prober> open(const Node& node, const std::vector<const Node*>& peers,
                               Seed seed) const override {
    return std::make_unique<SimulatedProber>(scenario_, fleet_, node, peers, seed);
  }
  std::vector<PortCounters> ports(const Node& /*node*/) const override { return {}; }

 private:
  fabric::Scenario scenario_;
  const Fleet& fleet_;
};

}  // namespace

Fleet fleet_of(const fabric::Scenario& scenario) {
  const fabric::Topology& topology = scenario.topology;
  const bool hashed = topology.forwarding == fabric::Forwarding::ecmp;
  Fleet fleet{.name = scenario.name,
              .planes = topology.planes,
              .format = hashed ? EvFormat::udp_port
                               : ev_profile(scenario, HostId{0}, HostId{topology.hosts() - 1}, {}).format};
  for (std::uint32_t spine = 0; spine < topology.spines && !hashed; ++spine) {
    fleet.spines.push_back({fmt::format("spine{}", spine)});
  }
  for (std::uint32_t host = 0; host < topology.hosts(); ++host) {
    fleet.nodes.push_back({fmt::format("host{}", host), address_of(topology, HostId{host}),
                           fmt::format("leaf{}", topology.leaf_of(HostId{host}))});
  }
  return fleet;
}

std::unique_ptr<Fabric> make_simulated_fabric(const fabric::Scenario& scenario, Duration at,
                                              const Fleet& fleet) {
  return std::make_unique<SimulatedFabric>(scenario, at, fleet);
}

}  // namespace mrc::health
