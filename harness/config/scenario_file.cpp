#include "harness/config/scenario_file.hpp"

#include <fmt/format.h>

#include "harness/config/places.hpp"
#include "harness/config/switch_keys.hpp"

namespace mrc::config {
namespace {

fabric::Fault read_fault(const Section& section, const fabric::Scenario& scenario) {
  fabric::Fault fault{.impairment = read_impairment(section, "us", {"where", "nic_notices"})};
  section.require("where", R"("plane0/leaf1/spine2")");
  for (const std::string& word : section.words("where")) {
    try {
      fault.places.push_back(parse_place(word, scenario.topology));
    } catch (const InputError& error) {
      section.fail("where", error.what());
    }
  }
  section.update(fault.nic_notices, "nic_notices");
  const bool at_hosts =
      std::ranges::all_of(fault.places, [](const fabric::Place& place) { return place.host.has_value(); });
  if (fault.nic_notices && (!at_hosts || fault.impairment.action != switching::Action::fail)) {
    section.fail("nic_notices",
                 R"(needs action = "fail" on a host's own cable, like where = "plane0/host7")");
  }
  if (fault.impairment.action == switching::Action::trim && !scenario.connection.peer_trim_nack) {
    section.fail(
        "action",
        R"(is "trim", but no packet is trimmable while queues.trimming or endpoint.trim_nack is false)");
  }
  return fault;
}

}  // namespace

fabric::Scenario parse_scenario(std::string_view text, const std::string& origin, std::uint64_t memory) {
  const Section top = Section::parse(text, origin, "mrc-scenario/1");
  top.allow({"schema", "name", "summary", "time_limit_us", "setup_us", "topology", "srv6", "queues",
             "endpoint", "nscc", "readings", "workloads", "faults"});
  const std::filesystem::path path = origin;
  fabric::Scenario scenario{
      .name = top.text("name").value_or(path.extension() == ".toml" ? path.stem() : path.filename()),
      .summary = top.text("summary").value_or("")};
  scenario.time_limit = top.time("time_limit_us", 1, 1e9).value_or(scenario.time_limit);
  scenario.setup = top.time("setup_us", 0, 1e9).value_or(scenario.setup);
  read_network(top, scenario);
  read_workloads(top, scenario, memory);
  for (const Section& section : top.sections("faults")) {
    scenario.faults.push_back(read_fault(section, scenario));
  }
  return scenario;
}

}  // namespace mrc::config
