#include <fmt/core.h>

#include "harness/report/escape.hpp"
#include "harness/simulation/outcome.hpp"

namespace mrc::simulation {
namespace {

std::string line(std::string_view label, std::string_view text) {
  return fmt::format("{:<13} {}\n", label, report::printable(text));
}

}  // namespace

std::string to_text(const Outcome& outcome) {
  const fabric::Scenario& scenario = outcome.scenario;
  std::string text = line("Scenario:", fmt::format("{} (simulated, seed {}). {}", scenario.name,
                                                   raw(outcome.seed), scenario.summary)) +
                     line("Network:", outcome.network());
  for (std::size_t i = 0; i < scenario.workloads.size(); ++i) {
    const fabric::WorkloadResult& workload = outcome.result.workloads[i];
    text +=
        line("Workload:",
             scenario.workloads[i].name +
                 (workload.completion
                      ? fmt::format(": {:.1f} us, {:.3f} x the floor of {:.1f} us; {:.1f} Gb/s of payload",
                                    in_us(*workload.completion), *over_floor(workload), in_us(workload.floor),
                                    *goodput_gbps(workload))
                      : ": did not complete"));
  }
  for (std::size_t i = 0; i < scenario.faults.size(); ++i) {
    text += line("Fault:", outcome.fault(i)) + line("", outcome.effect(i));
  }
  return text + line("Endpoints:", outcome.packets()) + line("Switches:", outcome.switches()) +
         line("Cost:", outcome.cost()) + outcome.headline() + "\n";
}

}  // namespace mrc::simulation
