#include "harness/tools/compare/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/config/input_error.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/simulation/outcome.hpp"
#include "harness/tools/compare/wire_meter.hpp"
#include "reference/fabric/clos.hpp"

namespace mrc::compare {
namespace {

using report::in_us;

/// By nearest rank, so it is always one of the values.
template <class T>
T percentile(std::vector<T> values, std::size_t percent) {
  std::ranges::sort(values);
  return values.at((values.size() * percent + 99) / 100 - 1);
}

/// Of an even number, the mean of the middle two.
template <class T>
T median(std::vector<T> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

Figures measure(const fabric::Scenario& scenario, const fabric::Result& result, const WireTotals& wire) {
  std::vector<Duration> times;
  Duration first = Duration::max();
  Duration last{};
  std::uint64_t bytes = 0;
  for (const fabric::FlowResult& flow : result.flows) {
    const Duration start = scenario.workloads[flow.plan.workload].start;
    first = std::min(first, start);
    last = std::max(last, start + times.emplace_back(flow.completion.value()));
    bytes += flow.plan.bytes;
  }
  const auto percent = [](std::uint64_t part, std::uint64_t whole) {
    return 100 * static_cast<double>(part) / static_cast<double>(whole);
  };
  return {.goodput = report::in_gbps(bytes, last - first),
          .median_completion = in_us(median(times)),
          .tail_completion = in_us(percentile(times, 99)),
          .header_overhead = percent(wire.headers, wire.payload),
          .control_overhead = percent(wire.control, bytes),
          .trims = static_cast<double>(result.counters.trim_nacks),
          .retransmissions = static_cast<double>(result.counters.retransmissions),
          .recovery = wire.recoveries.empty() ? Figure() : in_us(median(wire.recoveries))};
}

}  // namespace

std::string_view title_of(Protocol protocol) {
  return std::array{"MRC", "UET", "Single path"}.at(raw(protocol));
}

Fate fate_of(const fabric::Result& result) {
  Fate worst = Fate::intact;
  for (const fabric::FlowResult& flow : result.flows) {
    if (flow.error) {
      worst = std::max(worst, flow.error == Status::retry_exceeded ? Fate::gave_up : Fate::damaged);
    } else if (flow.completion && !flow.intact) {
      worst = Fate::damaged;
    }
  }
  // In a ring, flows wait for ever for one that has given up.
  if (worst == Fate::intact && !result.all_intact()) {
    return result.ending == fabric::Ending::time_limit ? Fate::time_limit : Fate::stalled;
  }
  return worst;
}

Fate Entrant::worst() const {
  return std::ranges::max_element(runs, {}, &Run::fate)->fate;
}

std::optional<Spread> Entrant::spread(const Metric& metric) const {
  std::vector<double> values;
  for (const Run& run : runs) {
    if (const Figure figure = run.figures.*metric.member) {
      values.push_back(*figure);
    }
  }
  if (values.empty()) {
    return std::nullopt;
  }
  return Spread{std::ranges::min(values), median(values), std::ranges::max(values)};
}

std::string Entrant::fates() const {
  constexpr std::array words{"intact", "gave up", "out of time", "stalled", "damaged data"};
  std::vector<std::string> parts;
  for (std::size_t fate = 0; fate < words.size(); ++fate) {
    if (const auto count = std::ranges::count(runs, static_cast<Fate>(fate), &Run::fate)) {
      parts.push_back(fmt::format("{} {}", count, words.at(fate)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string Entrant::cell(const Metric& metric) const {
  const std::optional<Spread> range = spread(metric);
  if (!range) {
    return "-";
  }
  const auto text = [&](double value) { return fmt::format("{:.{}f}", value, metric.decimals); };
  return text(range->median) + (text(range->least) == text(range->most)
                                    ? ""
                                    : fmt::format(" ({} to {})", text(range->least), text(range->most)));
}

std::vector<std::string> Comparison::caveats() const {
  std::vector<std::string> list;
  const fabric::Topology& topology = scenario().topology;
  if (topology.forwarding != fabric::Forwarding::ecmp) {
    list.push_back(
        fmt::format("Only MRC has {} forwarding. The others use ECMP.", name(topology.forwarding)));
  }
  if (topology.planes > 1) {
    list.push_back(fmt::format("A single-path flow uses one of the {} planes.", topology.planes));
  }
  if (scenario().setup > Duration::zero()) {
    list.push_back(
        fmt::format("MRC and the single path first spend {:.10g} us on connecting. That is an assumption "
                    "(setup_us), not a result.",
                    in_us(scenario().setup)));
  }
  if (std::ranges::any_of(scenario().faults, [](const fabric::Fault& fault) {
        return fault.impairment.action == switching::Action::trim ||
               fault.impairment.action == switching::Action::mark;
      })) {
    list.emplace_back("Faults that trim or mark do not touch the single path's packets.");
  }
  return list;
}

fabric::Scenario adapted(fabric::Scenario scenario, Protocol protocol) {
  scenario.protocol = protocol;
  if (protocol != Protocol::mrc) {
    scenario.topology.forwarding = fabric::Forwarding::ecmp;
  }
  if (protocol == Protocol::uet) {
    // Answering a trim is optional only in MRC.
    scenario.connection.peer_trim_nack = scenario.queues.trimming;
  }
  return scenario;
}

void check_fit(const fabric::Scenario& scenario) {
  const std::uint32_t frame = write_frame_size(adapted(scenario, Protocol::uet), scenario.connection.pmtu);
  if (std::min(scenario.queues.data_bytes, scenario.queues.retransmission_bytes) < frame) {
    throw config::InputError(fmt::format(
        "{}: queues.data_bytes and queues.retransmission_bytes must hold a UET frame, of {} bytes",
        scenario.name, frame));
  }
}

std::optional<Comparison> compare(const fabric::Scenario& scenario, const std::vector<Seed>& seeds,
                                  const std::function<bool(Protocol, Seed)>& go_on) {
  Comparison comparison;
  for (const Protocol protocol : protocols) {
    Entrant& entrant = comparison.entrants.emplace_back(Entrant{adapted(scenario, protocol)});
    for (const Seed seed : seeds) {
      WireMeter meter(protocol, scenario.queues.codepoints);
      const Instant start = ports::wall_now();
      fabric::Result result =
          simulate(entrant.scenario, seed,
                   {.progress = [&](const fabric::Progress& /*now*/) { return go_on(protocol, seed); },
                    .tap = {},
                    .on_send = [&](Instant now, Bytes frame) { meter.see(now, frame); }});
      if (result.ending == fabric::Ending::interrupted || !go_on(protocol, seed)) {
        return std::nullopt;
      }
      const Fate fate = fate_of(result);
      const Figures figures = fate == Fate::intact ? measure(scenario, result, meter.totals()) : Figures{};
      entrant.runs.push_back({seed, std::move(result), fate, figures, ports::wall_now() - start});
    }
  }
  return comparison;
}

}  // namespace mrc::compare
