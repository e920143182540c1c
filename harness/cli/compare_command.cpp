#include <fmt/format.h>

#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/cli/simulated.hpp"
#include "harness/config/built_in_scenarios.hpp"
#include "harness/config/scenario_file.hpp"
#include "harness/io/ports/host_memory.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/report/escape.hpp"
#include "harness/testbed/link_capture.hpp"
#include "harness/tools/compare/outputs.hpp"

namespace mrc::cli {
namespace {

namespace fs = std::filesystem;

/// All are read before any is run.
std::vector<fabric::Scenario> scenarios_given(const Arguments& arguments) {
  const std::vector<std::string> usual{"uec-one",      "cold-start",  "uec-permutation",
                                       "uec-incast15", "random-loss", "silent-link"};
  std::vector<fabric::Scenario> scenarios;
  for (const std::string& name : arguments.operands.empty() ? usual : arguments.operands) {
    const config::Source source = config::find_scenario(name);
    scenarios.push_back(config::parse_scenario(source.text, source.origin, ports::available_memory()));
    compare::check_fit(scenarios.back());
  }
  return scenarios;
}

/// The events follow one another, a millisecond apart.
void write_uet_frames(const fs::path& path, const std::vector<compare::Event>& events) {
  testbed::LinkCapture capture(path, fmt::format("Simulated. {}", compare::notice), 0);
  const fabric::Tap tap = capture.tap({});
  Duration start{};
  for (const compare::Event& event : events) {
    for (const compare::Crossing& crossing : event.answers.at(raw(fabric::Protocol::uet)).crossings) {
      tap.see(crossing.sent + start, {}, crossing.to_receiver, crossing.frame);
    }
    start += std::chrono::milliseconds(1);
  }
  capture.finish();
}

int run_comparisons(const Arguments& arguments) {
  compare::Study study;
  study.version = MRC_VERSION;
  const std::uint64_t count = arguments.number("seeds", 1, 1000).value_or(5);
  const Seed first = arguments.seed();
  for (std::uint64_t i = 0; i < count; ++i) {
    study.seeds.push_back(Seed{raw(first) + i});
  }
  const std::vector<fabric::Scenario> scenarios = scenarios_given(arguments);
  const std::optional<fs::path> folder = arguments.text("out");
  if (folder) {
    report::make_folder(*folder);
  }
  bool is_sound = true;
  for (const fabric::Scenario& scenario : scenarios) {
    const ProgressLine line;
    std::optional<compare::Comparison> comparison =
        compare::compare(scenario, study.seeds, [&](fabric::Protocol protocol, Seed seed) {
          line.show(fmt::format("{}: {}, seed {}", report::printable(scenario.name),
                                compare::title_of(protocol), raw(seed)));
          return !ports::interrupted();
        });
    if (!comparison) {
      throw std::runtime_error("interrupted, so nothing was compared");
    }
    for (const compare::Entrant& entrant : comparison->entrants) {
      is_sound = is_sound && entrant.worst() < compare::Fate::stalled;
    }
    study.comparisons.push_back(std::move(*comparison));
  }
  study.events = compare::run_events(first);
  study.peak_memory = ports::peak_memory();

  const auto lock = deliver_simulated(arguments, study, "compare", "uet.pcapng");
  std::string files = "Add --out DIR for the plots and the ladder diagrams.\n";
  if (folder) {
    write_uet_frames(*folder / "uet.pcapng", study.events);
    files = fmt::format("Plots and ladders: {}\n", report::printable((*folder / "compare.html").string()));
  }
  std::cout << (arguments.has("json") ? "" : files);
  return raw(is_sound ? ExitCode::passed : ExitCode::failed);
}

}  // namespace

Command compare_command() {
  return {"compare",
          "[SCENARIO]...",
          "Run scenarios through our models of MRC, UET and a single path. Six are the default.",
          {{"seed", "N", "The first seed (default 1)"},
           {"seeds", "N", "How many seeds to run (default 5)"},
           {"out", "DIR", "Write compare.json, compare.html and the ladders' UET frames there"},
           overwrite_option(),
           {"json", "", "Print one JSON object and nothing else"}},
          {"mrc compare --out out", "mrc compare uec-incast8 mine.toml --seeds 20"},
          run_comparisons};
}

}  // namespace mrc::cli
