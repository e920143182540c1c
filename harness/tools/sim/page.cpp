// sim.html, and the summary on the terminal.
#include <fmt/format.h>

#include "harness/report/document.hpp"
#include "harness/report/plot.hpp"
#include "harness/tools/sim/page.hpp"

namespace mrc::simulation {
namespace {

using namespace report;

constexpr const char* time_axis = "Simulated time (us)";

std::vector<Band> fault_bands(const Outcome& outcome) {
  std::vector<Band> bands;
  for (std::size_t i = 0; i < outcome.scenario.faults.size(); ++i) {
    const Duration from = outcome.scenario.faults[i].impairment.from;
    if (const Duration span = outcome.result.faults[i].span; span > Duration::zero()) {
      bands.push_back({fmt::format("fault {}", i + 1), in_us(from), in_us(from + span)});
    }
  }
  return bands;
}

LineChart goodput_plot(const Outcome& outcome) {
  std::vector<Series> series;
  for (const fabric::Workload& workload : outcome.scenario.workloads) {
    Series line{workload.name, {{0, 0}}};
    Duration start{};
    std::uint64_t before = 0;
    const std::vector<fabric::Sample>& history = outcome.result.history;
    for (const fabric::Sample& sample : history) {
      // The last sample may be so short that one packet would be a spike.
      const std::uint64_t delivered = sample.delivered[series.size()];
      line.points.push_back({in_us(sample.end),
                             in_gbps(delivered - before, std::max(sample.end - start, history.front().end))});
      start = sample.end;
      before = delivered;
    }
    series.push_back(std::move(line));
  }
  return {{time_axis, "Goodput (Gb/s)"}, series, fault_bands(outcome)};
}

LineChart completion_plot(const Outcome& outcome) {
  std::vector<std::vector<double>> times(outcome.scenario.workloads.size());
  for (const fabric::FlowResult& flow : outcome.result.flows) {
    if (flow.completion) {
      times[flow.plan.workload].push_back(in_us(*flow.completion));
    }
  }
  std::vector<Series> series(times.size());
  for (std::size_t w = 0; w < times.size(); ++w) {
    series[w] = {outcome.scenario.workloads[w].name, share_done(times[w], outcome.result.workloads[w].flows)};
  }
  return {{"Time from the flow's start (us)", "Flows complete (%)"}, series};
}

LineChart queue_plot(const Outcome& outcome) {
  std::vector<Series> series{
      {"leaf to spine"}, {"spine to leaf"}, {"leaf to host"}, {"spine to core"}, {"core to spine"}};
  series.resize(tier_count(outcome.scenario.topology));
  for (const fabric::Sample& sample : outcome.result.history) {
    for (std::size_t tier = 0; tier < series.size(); ++tier) {
      series[tier].points.push_back(
          {in_us(sample.end), static_cast<double>(sample.peak_depths.at(tier)) / 1e3});
    }
  }
  return {{time_axis, "Deepest data queue (kB)"}, series, fault_bands(outcome)};
}

Document load_plots(const fabric::NetworkTotals& network) {
  const auto megabytes = [](std::uint64_t bytes) { return static_cast<double>(bytes) / 1e6; };
  const bool one_plane = network.plane_bytes.size() == 1;
  std::vector<BarGroup> planes;
  std::vector<BarGroup> spines;
  for (std::size_t plane = 0; plane < network.plane_bytes.size(); ++plane) {
    planes.push_back({std::to_string(plane), {megabytes(network.plane_bytes[plane])}});
    const bool label_each = one_plane && network.spine_bytes[plane].size() <= 128;
    for (std::size_t spine = 0; spine < network.spine_bytes[plane].size(); ++spine) {
      if (label_each || spine == 0) {
        spines.push_back({std::to_string(label_each ? spine : plane)});
      }
      spines.back().values.push_back(megabytes(network.spine_bytes[plane][spine]));
    }
  }
  const bool grouped = spines.size() != network.spine_bytes.front().size() || !one_plane;
  Document plots =
      Document() << BarChart{{grouped ? "Plane (a bar for each spine)" : "Spine", "Data into the spine (MB)"},
                             spines};
  return one_plane ? plots : plots << BarChart{{"Plane", "Data from the NICs (MB)"}, planes};
}

Table workload_table(const Outcome& outcome) {
  Table table{{"Workload", "Flows", "Bytes", "Floor (us)", "Completion (us)", "Over floor", "Goodput (Gb/s)"},
              Table::Look::numbers};
  for (const fabric::WorkloadResult& workload : outcome.result.workloads) {
    const bool done = workload.completion.has_value();
    table.add({outcome.scenario.workloads[table.rows.size()].name, std::to_string(workload.flows),
               std::to_string(workload.bytes), fmt::format("{:.1f}", in_us(workload.floor)),
               done ? fmt::format("{:.1f}", in_us(*workload.completion)) : "did not complete",
               done ? fmt::format("{:.3f}", *over_floor(workload)) : "",
               done ? fmt::format("{:.1f}", *goodput_gbps(workload)) : ""});
  }
  return table;
}

}  // namespace

Document page(const Outcome& outcome) {
  const fabric::Scenario& scenario = outcome.scenario;
  Table faults{{"Fault", "What", "Effect"}};
  for (std::size_t i = 0; i < scenario.faults.size(); ++i) {
    faults.add({std::to_string(i + 1), outcome.fault(i), outcome.effect(i)});
  }
  Document document{"MRC simulation: " + scenario.name};
  return document << Heading{document.title, 1}
                  << Headline{outcome.succeeded() ? "PASS" : "FAIL", outcome.headline()}
                  << Facts{{"Scenario", scenario.summary},
                           {"Network", describe(scenario.topology)},
                           {"Transport", outcome.transport()},
                           {"Endpoints", outcome.packets()},
                           {"Switches", outcome.switches()},
                           {"Run", fmt::format("seed {}, suite version {}, {}", raw(outcome.seed),
                                               outcome.version, outcome.cost())}}
                  << Paragraph{note("Everything here is simulated, with our models of the endpoints and "
                                    "switches. It says nothing about any hardware.")}
                  << workload_table(outcome)
                  << Paragraph{note("The floor is the time that the workload's frames need on its busiest "
                                    "NIC or set of uplinks, were it alone.")}
                  << Heading{"Goodput"} << goodput_plot(outcome) << faults << Heading{"Completion times"}
                  << completion_plot(outcome) << Heading{"Queue depth"} << queue_plot(outcome)
                  << Heading{"Load by path"} << load_plots(outcome.result.network);
}

Document summary(const Outcome& outcome) {
  const fabric::Scenario& scenario = outcome.scenario;
  Facts facts{{"Scenario", fmt::format("{} (simulated, seed {}). {}", scenario.name, raw(outcome.seed),
                                       scenario.summary)},
              {"Network", describe(scenario.topology)},
              {"Transport", outcome.transport()}};
  for (std::size_t i = 0; i < scenario.workloads.size(); ++i) {
    const fabric::WorkloadResult& workload = outcome.result.workloads[i];
    facts.emplace_back(
        "Workload",
        scenario.workloads[i].name +
            (workload.completion
                 ? fmt::format(": {:.1f} us, {:.3f} x the floor of {:.1f} us; {:.1f} Gb/s of payload",
                               in_us(*workload.completion), *over_floor(workload), in_us(workload.floor),
                               *goodput_gbps(workload))
                 : ": did not complete"));
  }
  for (std::size_t i = 0; i < scenario.faults.size(); ++i) {
    facts.insert(facts.end(), {{"Fault", outcome.fault(i)}, {"", outcome.effect(i)}});
  }
  return Document() << facts
                    << Facts{{"Endpoints", outcome.packets()},
                             {"Switches", outcome.switches()},
                             {"Cost", outcome.cost()}}
                    << Paragraph{outcome.headline()};
}

}  // namespace mrc::simulation
