// The workloads of a scenario, and whether they can run at all.
#include <fmt/format.h>

#include "harness/config/places.hpp"
#include "harness/config/scenario_file.hpp"
#include "reference/fabric/workload.hpp"

namespace mrc::config {
namespace {

using fabric::HostId;
using fabric::Pattern;
using fabric::Scenario;
using fabric::Workload;

constexpr std::uint64_t most_flows = 65'536;
constexpr std::size_t most_workloads = 64;
constexpr std::int64_t longest_message = std::int64_t{1} << 31;

std::vector<HostId> read_hosts(const Section& section, std::string_view key,
                               const fabric::Topology& topology) {
  section.require(key, key == "to" ? "0" : R"([8, 16, "24-31"])");
  std::vector<HostId> hosts;
  std::vector<bool> seen(topology.hosts());
  for (const std::string& word : section.words(key)) {
    try {
      for (const HostId host : parse_hosts(word, topology)) {
        if (seen[raw(host)]) {
          throw InputError(fmt::format("has host {} twice", raw(host)));
        }
        seen[raw(host)] = true;
        hosts.push_back(host);
      }
    } catch (const InputError& error) {
      section.fail(key, error.what());
    }
  }
  return hosts;
}

bool has_target(Pattern pattern) {
  return pattern == Pattern::single || pattern == Pattern::incast;
}

std::string_view hosts_key(const Workload& workload) {
  return has_target(workload.pattern) ? "from" : "hosts";
}

void read_target(const Section& section, Workload& workload, const fabric::Topology& topology) {
  const std::vector<HostId> targets = read_hosts(section, "to", topology);
  if (targets.size() != 1) {
    section.fail("to", fmt::format("has {} hosts; it should be one", targets.size()));
  }
  workload.target = targets.front();
  if (std::ranges::count(workload.hosts, workload.target) != 0) {
    section.fail("to", fmt::format("is host {}, which is also a sender", raw(workload.target)));
  }
  if (workload.pattern == Pattern::single && workload.hosts.size() != 1) {
    section.fail("from",
                 fmt::format(R"(has {} hosts; give one, or use pattern = "incast")", workload.hosts.size()));
  }
}

Workload read_workload(const Section& section, const fabric::Topology& topology) {
  section.allow({"name", "pattern", "from", "to", "hosts", "shift", "bytes", "message_bytes", "start_us"});
  section.require("pattern", R"("single", "incast", "permutation", "ring_all_reduce" or "all_to_all")");
  section.require("bytes", "2_000_000");
  Workload workload{.start = section.time("start_us", 0, 1e9).value_or(Duration::zero())};
  section.update(workload.pattern, "pattern");
  workload.name = section.text("name").value_or(std::string(name(workload.pattern)));
  const bool targeted = has_target(workload.pattern);
  for (const auto& [key, applies] :
       {std::pair{"from", targeted}, std::pair{"to", targeted}, std::pair{"hosts", !targeted},
        std::pair{"shift", workload.pattern == Pattern::permutation},
        std::pair{"message_bytes", workload.pattern != Pattern::ring_all_reduce}}) {
    if (section.has(key) && !applies) {
      section.fail(key, fmt::format(R"(does not go with pattern = "{}", whose hosts are in {})",
                                    name(workload.pattern), targeted ? "from and to" : "hosts"));
    }
  }

  workload.hosts = read_hosts(section, hosts_key(workload), topology);
  const std::int64_t count = std::ssize(workload.hosts);
  if (targeted) {
    read_target(section, workload, topology);
  } else if (count < 2) {
    section.fail("hosts", "has one host; it needs at least 2");
  }
  section.update(workload.shift, "shift", 1, count - 1);
  // Each step of a ring is one message.
  section.update(
      workload.bytes, "bytes", 1,
      workload.pattern == Pattern::ring_all_reduce ? count * longest_message : std::int64_t{1} << 44);
  section.update(workload.message_bytes, "message_bytes", 1, longest_message);
  return workload;
}

std::string in_mebibytes(std::uint64_t bytes) {
  return fmt::format("{} MiB", bytes >> 20U);
}

}  // namespace

void read_workloads(const Section& top, Scenario& scenario, std::uint64_t memory) {
  const std::vector<Section> sections = top.sections("workloads");
  if (sections.empty() || sections.size() > most_workloads) {
    top.fail("workloads",
             fmt::format("should have 1 to {} entries, each a line [[workloads]] followed by its keys",
                         most_workloads));
  }
  std::uint64_t flows = 0;
  std::uint64_t needed = 0;
  for (const Section& section : sections) {
    const Workload& workload = scenario.workloads.emplace_back(read_workload(section, scenario.topology));
    flows += flow_count(workload);
    if (flows > most_flows) {
      section.fail(hosts_key(workload),
                   fmt::format("brings the scenario to {} flows; the limit is {}", flows, most_flows));
    }
    needed += memory_needed(scenario, workload);
    if (needed > memory) {
      section.fail(
          "bytes",
          fmt::format("in {} flows may bring the simulation to {} of memory; the limit is the {} that "
                      "is available. Use fewer hosts or EVs, or fewer bytes",
                      flow_count(workload), in_mebibytes(needed), in_mebibytes(memory)));
    }
  }

  // The floor of a random permutation hardly depends on the seed.
  const std::vector<fabric::FlowPlan> plans = plan_flows(scenario, Seed{});
  for (std::size_t i = 0; i < sections.size(); ++i) {
    const Workload& workload = scenario.workloads[i];
    const Duration end = workload.start + floor_of(scenario, plans, i);
    if (end > scenario.time_limit) {
      sections[i].fail(workload.start >= scenario.time_limit ? "start_us" : "bytes",
                       fmt::format("cannot let the workload end before {} us, even at the line rate; the "
                                   "limit is time_limit_us = {}",
                                   end.count() / 1000, scenario.time_limit.count() / 1000));
    }
  }
}

}  // namespace mrc::config
