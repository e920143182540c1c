#include "reference/fabric/workload.hpp"

#include <cmath>
#include <map>

#include "reference/fabric/clos.hpp"
#include "reference/switch/line.hpp"

namespace mrc::fabric {
namespace {

/// The most that NSCC or a fixed window lets one QP have in flight.
std::uint64_t largest_window(const Scenario& scenario) {
  const endpoint::Settings& settings = scenario.endpoint;
  const double bdp = bytes_per_ns(scenario.topology.host_rate) * scenario.topology.planes *
                     static_cast<double>(settings.nscc.base_rtt.count());
  const auto stated = settings.fixed_window ? settings.fixed_window : settings.nscc.max_cwnd;
  return std::min<std::uint64_t>(
      stated ? *stated : static_cast<std::uint64_t>(1.5 * bdp),
      std::uint64_t{scenario.connection.mpr} * wire::mpr_unit * scenario.connection.pmtu);
}

/// Any flow of the workload, without its hosts.
FlowPlan typical_flow(const Workload& workload) {
  if (workload.pattern != Pattern::ring_all_reduce) {
    return {.bytes = workload.bytes,
            .message_bytes =
                static_cast<std::uint32_t>(std::min<std::uint64_t>(workload.bytes, workload.message_bytes))};
  }
  // Reduce-scatter and all-gather each take n - 1 steps, which pass on an nth of the vector.
  const std::uint64_t ranks = workload.hosts.size();
  const std::uint64_t chunk = (workload.bytes + ranks - 1) / ranks;
  return {.bytes = 2 * (ranks - 1) * chunk, .message_bytes = static_cast<std::uint32_t>(chunk)};
}

std::vector<std::pair<HostId, HostId>> pairs_of(const Workload& workload, Random& random) {
  std::vector<HostId> hosts = workload.hosts;
  const std::size_t count = hosts.size();
  if (workload.pattern == Pattern::permutation && !workload.shift) {
    for (std::size_t i = count; i > 1; --i) {
      std::swap(hosts[i - 1], hosts[random.below(static_cast<std::uint32_t>(i))]);
    }
  }
  std::vector<std::pair<HostId, HostId>> pairs;
  for (std::size_t i = 0; i < count; ++i) {
    if (workload.pattern == Pattern::single || workload.pattern == Pattern::incast) {
      pairs.emplace_back(hosts[i], workload.target);
    } else if (workload.pattern == Pattern::all_to_all) {
      for (std::size_t step = 1; step < count; ++step) {
        pairs.emplace_back(hosts[i], hosts[(i + step) % count]);
      }
    } else {
      pairs.emplace_back(hosts[i], hosts[(i + workload.shift.value_or(1)) % count]);
    }
  }
  return pairs;
}

double bytes_on_wire(const Scenario& scenario, const FlowPlan& flow) {
  const auto frame = [&](std::uint64_t payload) {
    return payload == 0
               ? 0
               : switching::wire_bytes(write_frame_size(scenario, static_cast<std::uint32_t>(payload)));
  };
  const auto message = [&](std::uint64_t size) {
    const std::uint32_t pmtu = scenario.connection.pmtu;
    return size / pmtu * frame(pmtu) + frame(size % pmtu);
  };
  const std::uint64_t whole_messages = flow.bytes / flow.message_bytes;
  return static_cast<double>(whole_messages * message(flow.message_bytes) +
                             message(flow.bytes % flow.message_bytes));
}

}  // namespace

std::uint64_t FlowPlan::depth(const Scenario& scenario) const {
  // Messages complete in order, so a lost packet holds up all that follow it. Enough is posted to fill
  // the responder's whole PSN range meanwhile.
  const Connection& connection = scenario.connection;
  const std::uint64_t packets = wire::packet_count(message_bytes, connection.pmtu);
  return std::min(messages(), 2 + std::uint64_t{connection.mpr} * wire::mpr_unit / packets);
}

std::uint64_t flow_count(const Workload& workload) {
  const std::uint64_t hosts = workload.hosts.size();
  return workload.pattern == Pattern::all_to_all ? hosts * (hosts - 1) : hosts;
}

std::vector<FlowPlan> plan_flows(const Scenario& scenario, Seed seed) {
  Random random(seed);
  std::vector<FlowPlan> flows;
  for (std::size_t index = 0; index < scenario.workloads.size(); ++index) {
    const Workload& workload = scenario.workloads[index];
    const std::size_t first = flows.size();
    for (const auto& [from, to] : pairs_of(workload, random)) {
      FlowPlan& flow = flows.emplace_back(typical_flow(workload));
      flow.workload = index;
      flow.from = from;
      flow.to = to;
      if (workload.pattern == Pattern::ring_all_reduce) {
        flow.feeds = first + (flows.size() - first) % workload.hosts.size();
      }
    }
  }
  return flows;
}

Duration floor_of(const Scenario& scenario, const std::vector<FlowPlan>& flows, std::size_t workload) {
  const Topology& topology = scenario.topology;
  const double nic_rate = bytes_per_ns(topology.host_rate) * topology.planes;
  const double uplinks_rate = bytes_per_ns(topology.spine_rate) * topology.planes * topology.spines;
  enum Way : std::uint8_t { host_out, host_in, leaf_out, leaf_in };
  std::map<std::pair<Way, std::uint32_t>, double> busy_ns;
  double longest = 0;
  const auto add = [&](Way way, std::uint32_t where, double ns) {
    longest = std::max(longest, busy_ns[{way, where}] += ns);
  };
  for (const FlowPlan& flow : flows) {
    if (flow.workload != workload) {
      continue;
    }
    const double bytes = bytes_on_wire(scenario, flow);
    add(host_out, raw(flow.from), bytes / nic_rate);
    add(host_in, raw(flow.to), bytes / nic_rate);
    if (topology.leaf_of(flow.from) != topology.leaf_of(flow.to)) {
      add(leaf_out, topology.leaf_of(flow.from), bytes / uplinks_rate);
      add(leaf_in, topology.leaf_of(flow.to), bytes / uplinks_rate);
    }
  }
  return Duration(static_cast<Duration::rep>(std::ceil(longest)));
}

std::uint64_t memory_needed(const Scenario& scenario, const Workload& workload) {
  const Topology& topology = scenario.topology;
  const FlowPlan flow = typical_flow(workload);
  const auto flows = static_cast<double>(flow_count(workload));
  const auto hosts = static_cast<double>(workload.hosts.size() + 1);
  const double evs = scenario.endpoint.ev_profile.count;

  // Each flow has two QPs and a buffer. Each of its EVs can wake four links between switches.
  const double qps = flows * (16'384 + 256 * evs + 128 * static_cast<double>(flow.depth(scenario)));
  const double links = std::min(4 * flows * evs, 2.0 * topology.planes * topology.leaves * topology.spines) +
                       2 * hosts * topology.planes;
  // No more packets can be in flight than the window, the posted messages, or the links and queues hold.
  const std::uint32_t payload = std::min(flow.message_bytes, scenario.connection.pmtu);
  const double frame = write_frame_size(scenario, payload);
  const double rate = bytes_per_ns(std::max(topology.host_rate, topology.spine_rate));
  const double room =
      links * (static_cast<double>(scenario.queues.retransmission_bytes + scenario.queues.data_bytes) +
               rate * static_cast<double>(topology.latency.count()));
  const double posted = static_cast<double>(flow.buffer_bytes(scenario)) / payload + 1;
  const double packets = std::min(
      flows * std::min(posted, static_cast<double>(largest_window(scenario)) / payload + 1), room / frame);
  // Each keeps a full buffer even when trimmed, and has its state, its event and perhaps its replies.
  const double total = flows * static_cast<double>(flow.buffer_bytes(scenario)) + flow.message_bytes + qps +
                       512 * links + 16'384 * hosts + packets * (frame + 768);
  return static_cast<std::uint64_t>(std::min(total, 1e18));
}

}  // namespace mrc::fabric
