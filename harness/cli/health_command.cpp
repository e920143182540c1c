#include <fmt/format.h>

#include <charconv>
#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/cli/published.hpp"
#include "harness/config/built_in_scenarios.hpp"
#include "harness/config/host_names.hpp"
#include "harness/config/scenario_file.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/tools/health/sheet.hpp"

namespace mrc::cli {
namespace {

using config::InputError;
using namespace health;

/// Splits at the last `separator`. The first part is empty without one.
std::pair<std::string, std::string> split(const std::string& word, char separator) {
  const std::size_t at = word.rfind(separator);
  return at == std::string::npos ? std::pair(std::string(), word)
                                 : std::pair(word.substr(0, at), word.substr(at + 1));
}

void apply_thresholds(const Arguments& arguments, Fleet& fleet) {
  const auto number = [](const std::string& text) {
    double value = 0;
    return std::from_chars(text.data(), text.data() + text.size(), value).ptr == text.data() + text.size() &&
                   std::isfinite(value)
               ? value
               : 0;
  };
  for (const std::string& word : arguments.texts("threshold")) {
    const auto [signal, levels] = split(word, '=');
    const auto [warning, alert] = split(levels, ',');
    const config::Threshold threshold{number(warning), number(alert)};
    if (signal.empty() || threshold.warning <= 0 || threshold.alert < threshold.warning) {
      throw InputError(fmt::format(
          "--threshold is '{}'; write it like rtt_us=20,50, with a warning above 0 and an alert no lower",
          word));
    }
    fleet.thresholds[choice<config::Signal>("threshold", signal)] = threshold;
  }
}

const Node& find_node(const Fleet& fleet, std::string_view option, const std::string& name) {
  const auto found = std::ranges::find(fleet.nodes, name, &Node::name);
  if (found == fleet.nodes.end()) {
    throw InputError(fmt::format("--{} names '{}', which is no node; the first is '{}'", option, name,
                                 fleet.nodes.front().name));
  }
  return *found;
}

std::vector<const Node*> choose_nodes(const Arguments& arguments, const Fleet& fleet) {
  std::set<const Node*> named;
  for (const std::string& name : arguments.texts("node")) {
    named.insert(&find_node(fleet, "node", name));
  }
  std::vector<const Node*> nodes;
  for (const Node& node : fleet.nodes) {
    const bool can_probe = !arguments.has("fleet") || !node.agent_command.empty();
    if (named.contains(&node) && !can_probe) {
      throw InputError(
          fmt::format("--node '{}' has no agent in the fleet's file, so it is only a peer", node.name));
    }
    if (named.empty() ? can_probe : named.contains(&node)) {
      nodes.push_back(&node);
    }
  }
  if (nodes.empty()) {
    throw InputError(
        R"(no node of the fleet has an agent; add one like agent = ["ssh", "node1", "mrc-agent"])");
  }
  return nodes;
}

/// Blank, but for what the user has supplied and what an earlier sheet counted.
std::vector<Sheet> prepare_sheets(const Arguments& arguments, const Fleet& fleet,
                                  const std::vector<const Node*>& nodes) {
  std::map<std::string, std::vector<PortCounters>> earlier;
  if (const std::optional<std::string> path = arguments.text("since")) {
    const site::Stored document = site::read_document(*path, site::Kind::health);
    earlier = document.reading([&] { return ports_in(document.json); });
  }
  std::vector<Sheet> sheets(nodes.size());
  std::ranges::transform(nodes, sheets.begin(), [&](const Node* node) {
    return Sheet{.node = node, .earlier_ports = earlier[node->name]};
  });
  for (const std::string& word : arguments.texts("supply")) {
    const auto [subject, state] = split(word, '=');
    const auto [node, part] = split(subject, '/');
    const std::pair supplied{choice<Part>("supply", part), choice<State>("supply", state)};
    const Node* only = node.empty() ? nullptr : &find_node(fleet, "supply", node);
    for (Sheet& sheet : sheets) {
      if (only == nullptr || only == sheet.node) {
        sheet.supplied[supplied.first] = supplied.second;
      }
    }
  }
  return sheets;
}

std::vector<std::string> hosts_of(const Fleet& fleet) {
  std::set<std::string> names{own_host_name()};
  for (const Node& node : fleet.nodes) {
    std::vector<std::string> own{node.name, node.leaf};
    config::note_hosts(node.agent_command, own);
    config::note_hosts(node.login, own);
    names.insert(own.begin(), own.end());
  }
  std::ranges::transform(fleet.spines, std::inserter(names, names.end()), &config::Spine::name);
  names.erase("");
  return {names.begin(), names.end()};
}

void measure_all(const Arguments& arguments, const Fabric& fabric, std::vector<Sheet> sheets,
                 Survey& survey) {
  const ProgressLine line;
  const Pairing pairing(survey.fleet);
  for (Sheet& sheet : sheets) {
    const std::string node = report::printable(sheet.node->name);
    line.show(survey.sheets.size(), sheets.size(), node);
    sheet.time = utc_now();
    measure(pairing, fabric, survey.seed, sheet);
    if (const State state = overall_state(sheet);
        !arguments.has("json") && (state != State::baseline || !output_is_terminal())) {
      line.clear();
      std::cout << fmt::format("{:<12} {}: {} of {} paths are bad{}", name(state), node,
                               sheet.bad_paths.size(), sheet.paths,
                               state == State::baseline && !sheet.bad_paths.empty()
                                   ? ", through no fault of its own cables"
                                   : "")
                << std::endl;
    }
    survey.sheets.push_back(std::move(sheet));
  }
}

int run_health(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.text("fleet");
  if (file.has_value() == arguments.operand.has_value() || (file && arguments.has("at"))) {
    throw InputError(
        "give either --fleet FILE, or a scenario to simulate, such as: mrc health link-failure. Only a "
        "scenario takes --at");
  }
  std::optional<fabric::Scenario> scenario;
  if (!file) {
    const config::Source source = config::find_scenario(*arguments.operand);
    // Its workloads do not run, so their memory is not needed.
    scenario = config::parse_scenario(source.text, source.origin, UINT64_MAX, {{"transport", "mrc"}});
    if (scenario->topology.cores > 0 && scenario->topology.forwarding != fabric::Forwarding::ecmp) {
      throw InputError(
          "mrc health plans paths through two tiers; with cores, it takes only forwarding = \"ecmp\"");
    }
  }
  Fleet fleet = file ? config::load_fleet(*file) : fleet_of(*scenario);
  if (fleet.nodes.size() < 2) {
    throw InputError("the scenario has only one host, so there is no path to probe");
  }
  apply_thresholds(arguments, fleet);
  fleet.probes = static_cast<std::uint32_t>(arguments.number("probes", 1, 10'000).value_or(fleet.probes));
  const std::optional<double> at_us = arguments.real("at", 0, 1e9);
  const Duration first_fault =
      scenario && !scenario->faults.empty() ? scenario->faults.front().impairment.from : Duration();
  const std::unique_ptr<Fabric> fabric =
      file ? make_live_fabric(fleet)
           : make_simulated_fabric(*scenario, at_us ? Duration(std::llround(*at_us * 1000)) : first_fault,
                                   fleet);

  Survey survey{fleet,
                file ? Environment::live : Environment::virtual_time,
                choice<Occasion>("occasion", arguments.text("occasion").value_or("scheduled")),
                arguments.seed(),
                {.version = MRC_VERSION,
                 .started = utc_now(),
                 .shard = shard_given(arguments),
                 .hosts = file ? hosts_of(fleet) : std::vector<std::string>()}};
  const std::vector<const Node*> nodes = choose_nodes(arguments, fleet);
  std::ranges::transform(nodes, std::back_inserter(survey.planned), &Node::name);
  std::vector<Sheet> sheets =
      prepare_sheets(arguments, fleet, survey.invocation.shard.value_or(Shard{}).of(nodes));
  if (const std::optional<std::string> folder = arguments.text("out")) {
    report::make_folder(*folder);
  }
  const Instant start = ports::wall_now();
  try {
    measure_all(arguments, *fabric, std::move(sheets), survey);
  } catch (const tester::Interrupted&) {
    survey.interrupted = true;
  }
  survey.invocation.wall = ports::wall_now() - start;
  return Publication(arguments, {"health.prom"}).finish(to_json(survey));
}

}  // namespace

Command health_command() {
  return {"health",
          "SCENARIO",
          "Sweep every path with EV probes, and give each node a result sheet. It is no certification.",
          {{"fleet", "FILE", "Real nodes, their agents and their paths, in place of a simulated scenario"},
           {"at", "US", "The moment of the scenario to measure (default: when its first fault begins)"},
           {"node", "NAME", "Only this node; may be repeated", /*repeats=*/true},
           {"probes", "N", "On each path, and more where they leave a doubt (default 50)"},
           {"threshold", "SIGNAL=WARNING,ALERT",
            "For loss_percent, rtt_us, flaps, errors or ber; may be repeated",
            /*repeats=*/true},
           {"since", "FILE", "An earlier health.json, from which flaps, errors and bit errors are counted"},
           {"occasion", "WORD", "continuous, scheduled (the default), repair, firmware or acceptance"},
           {"supply", "[NODE/]PART=STATE",
            "A state of your own for compute, thermal or storage; may be repeated", /*repeats=*/true},
           {"seed", "N", "Decides the order of probes, and a simulation's losses (default 1)"},
           shard_option("nodes"),
           {"out", "DIR", "Write index.html, health.json and health.prom here"},
           overwrite_option(),
           {"json", "", "Print one JSON object and nothing else"}},
          {"mrc health link-failure --out sheets",
           "mrc health --fleet my-fleet.toml --occasion repair --node gpu17 --supply thermal=BASELINE"},
          run_health};
}

}  // namespace mrc::cli
