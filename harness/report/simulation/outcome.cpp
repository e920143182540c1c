#include "harness/report/simulation/outcome.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/wording.hpp"

namespace mrc::simulation {
namespace {

using report::counted;
using report::decimal;

std::string why_not(const Outcome& outcome) {
  const fabric::Result& result = outcome.result;
  if (result.ending == fabric::Ending::interrupted) {
    return "the run was interrupted";
  }
  const auto failed = std::ranges::find_if(
      result.flows, [](const fabric::FlowResult& flow) { return flow.error.has_value(); });
  if (failed != result.flows.end()) {
    const bool by_trims =
        *failed->error == Status::retry_exceeded && result.counters.trim_nacks > result.counters.timeouts;
    return fmt::format(
        "host {} to {} ended with {}{}", raw(failed->plan.from), raw(failed->plan.to), name(*failed->error),
        by_trims ? ". Each trim uses up a retry; endpoint.exponential_retries = 25 never gives up" : "");
  }
  if (result.ending == fabric::Ending::time_limit) {
    return fmt::format("the run reached time_limit_us = {}", decimal(in_us(outcome.scenario.time_limit)));
  }
  return result.ending == fabric::Ending::stalled ? "nothing was left to happen" : "data was damaged";
}

}  // namespace

std::optional<double> over_floor(const fabric::WorkloadResult& workload) {
  return workload.completion ? std::optional(in_us(*workload.completion) / in_us(workload.floor))
                             : std::nullopt;
}

std::optional<double> goodput_gbps(const fabric::WorkloadResult& workload) {
  return workload.completion ? std::optional(in_gbps(workload.bytes, *workload.completion)) : std::nullopt;
}

std::string Outcome::headline() const {
  const auto intact = std::ranges::count_if(result.flows, &fabric::FlowResult::intact);
  return fmt::format("{} of {} arrived intact in {:.1f} us of simulated time{}.", intact,
                     counted(result.flows.size(), "flow"), in_us(result.simulated),
                     succeeded() ? "" : ": " + why_not(*this));
}

std::string_view title_of(fabric::Protocol protocol) {
  return std::array{"MRC", "UET", "RoCEv2", "Single path"}.at(raw(protocol));
}

std::string describe(const fabric::Topology& topology) {
  std::string text =
      fmt::format("{} at {} x {:g} Gb/s; {}", counted(topology.hosts(), "host"), topology.planes,
                  8 * bytes_per_ns(topology.host_rate), counted(topology.leaves, "leaf", "leaves"));
  text += topology.cores == 0
              ? fmt::format(" and {} in each plane", counted(topology.spines, "spine"))
              : fmt::format(" and {} in {}, and {}, in each plane", counted(topology.spines, "spine"),
                            counted(topology.pods, "pod"), counted(topology.cores, "core"));
  for (const auto& [layer, word] :
       {std::pair{fabric::Layer::leaf, "leaves"}, {fabric::Layer::spine, "spines"}}) {
    if (topology.up_ports(layer) > 0 && topology.leaves > 1 && topology.oversubscription(layer) > 1.005) {
      text +=
          fmt::format("; the {} are oversubscribed {}:1", word, decimal(topology.oversubscription(layer), 3));
    }
  }
  return text + fmt::format("; {} and {} in all, and at most {} on a path",
                            counted(topology.switches(), "switch", "switches"),
                            counted(topology.host_links() + topology.switch_links(), "link"),
                            counted(topology.hops(), "switch", "switches"));
}

std::string Outcome::transport() const {
  std::string text =
      fmt::format("{}, with {} forwarding", title_of(scenario.protocol), name(scenario.topology.forwarding));
  if (scenario.topology.reconvergence && scenario.topology.forwarding == fabric::Forwarding::ecmp) {
    text += fmt::format(" that reconverges in {:.10g} us", in_us(*scenario.topology.reconvergence));
  }
  if (scenario.protocol == fabric::Protocol::roce) {
    return text + fmt::format(", {} for each flow, {}PFC and {}DCQCN", counted(scenario.roce.qps, "QP"),
                              scenario.roce.buffer.pfc ? "" : "no ", scenario.roce.dcqcn ? "" : "no ");
  }
  return scenario.protocol == fabric::Protocol::single_path
             ? text
             : text + " and " + counted(scenario.endpoint.ev_profile.count, "EV");
}

std::string Outcome::packets() const {
  const endpoint::Counters& counters = result.counters;
  return fmt::format("{}, {}, {}, {}, {}", counted(counters.data_packets, "data packet"),
                     counted(counters.retransmissions, "retransmission"),
                     scenario.protocol == fabric::Protocol::roce ? counted(result.network.cnps, "CNP")
                                                                 : counted(counters.trim_nacks, "trim NACK"),
                     counted(counters.timeouts, "timeout"), counted(result.qp_errors, "QP error"));
}

std::string Outcome::switches() const {
  const switching::PortCounters& ports = result.network.ports;
  return fmt::format("queues marked {}, trimmed {} and dropped {}{}", counted(ports.marked, "frame"),
                     ports.trimmed, ports.dropped,
                     scenario.protocol == fabric::Protocol::roce
                         ? "; " + counted(result.network.pause_frames, "pause frame")
                         : "");
}

std::string Outcome::cost() const {
  return fmt::format("{:.2f} s of wall time, {} MiB of memory", in_us(wall) / 1e6, peak_memory >> 20U);
}

std::string Outcome::fault(std::size_t index) const {
  const fabric::Fault& fault = scenario.faults[index];
  const switching::Impairment& impairment = fault.impairment;
  std::vector<std::string> places(fault.places.size());
  std::ranges::transform(fault.places, places.begin(),
                         [](const fabric::Place& place) { return to_string(place); });
  return fmt::format(
      "{}{} on {}, from {:.10g} us{}", name(impairment.action),
      impairment.probability < 1 ? fmt::format(" {} %", decimal(100 * impairment.probability)) : "",
      fmt::join(places, ", "), in_us(impairment.from),
      impairment.until ? fmt::format(" to {:.10g} us", in_us(*impairment.until)) : "");
}

std::string Outcome::effect(std::size_t fault) const {
  const fabric::FaultResult& effect = result.faults[fault];
  const switching::Impairment& impairment = scenario.faults[fault].impairment;
  if (effect.span == Duration::zero()) {
    return "the run ended before it began";
  }
  std::string text =
      fmt::format("hit {} ({})", counted(effect.frames_hit, "frame"), counted(effect.writes_hit, "write"));
  if (impairment.action == switching::Action::fail) {
    text += effect.left_after ? fmt::format("; last write after {:.1f} us", in_us(*effect.left_after)) : "";
    text += effect.used_again_after
                ? fmt::format("; in use {:.1f} us after repair", in_us(*effect.used_again_after))
                : "";
  }
  return text + fmt::format("; goodput meanwhile {:.1f} Gb/s", in_gbps(effect.delivered, effect.span));
}

}  // namespace mrc::simulation
