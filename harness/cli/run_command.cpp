#include <fmt/chrono.h>

#include <iostream>

#include "harness/agent/child_process.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/ports/neighbours.hpp"
#include "harness/ports/private_veth.hpp"
#include "harness/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/files.hpp"
#include "harness/runner/runner.hpp"

namespace mrc::cli {
namespace {

using config::InputError;

std::vector<const bench::Case*> choose_cases(const std::optional<std::string>& filter) {
  std::vector<const bench::Case*> cases = runner::select_cases(filter);
  if (cases.empty()) {
    std::vector<std::string> ids;
    for (const bench::Case* spec : runner::select_cases()) {
      ids.emplace_back(spec->id);
    }
    throw InputError(fmt::format(
        "--filter '{}' matches no case; {}", *filter,
        config::suggest(*filter, ids, "see mrc list cases, or try a pattern like 'responder.*'")));
  }
  return cases;
}

void check_backend(const std::optional<std::string>& backend) {
  if (backend && *backend != "pcap") {
    throw InputError(*backend == "dpdk" ? "this build has no DPDK ports; use --backend pcap"
                                        : fmt::format("--backend is '{}'; use --backend pcap", *backend));
  }
}

/// A veth pair for each plane in a namespace of our own, with `mrc endpoint` on the far ends.
config::Rig private_rig(const std::string& dut, Seed seed) {
  const bench::Addressing addressing = runner::default_addressing();
  config::Rig rig{.agent_command = {own_path().string(), "endpoint", "--dut", dut, "--address",
                                    to_string(addressing.device), "--seed", std::to_string(raw(seed))},
                  .addressing = addressing};
  std::vector<std::pair<std::string, std::string>> pairs;
  for (std::size_t plane = 0; plane < runner::default_planes; ++plane) {
    const auto& [near_end, far_end] =
        pairs.emplace_back(fmt::format("tester{}", plane), fmt::format("device{}", plane));
    rig.planes.push_back({near_end});
    rig.agent_command.insert(rig.agent_command.end(), {"--interface", far_end});
  }
  ports::enter_private_veth(pairs);
  return rig;
}

bench::Sequence choose_sequence(const std::optional<std::string>& text,
                                const std::vector<const bench::Case*>& cases) {
  if (!text) {
    return {};
  }
  if (!std::ranges::all_of(cases,
                           [](const bench::Case* spec) { return spec->runs == bench::Runs::on_sequence; })) {
    throw InputError(
        "--sequence is for the random cases; add --filter responder.random or --filter requestor.random");
  }
  try {
    return bench::parse_sequence(*text);
  } catch (const std::invalid_argument& error) {
    throw InputError(fmt::format("--sequence: {}", error.what()));
  }
}

std::unique_ptr<runner::Stage> make_stage(const Arguments& arguments, const std::string& dut,
                                          const bench::Profile& profile) {
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    const auto has_program = [](const std::string& name) { return agent::find_program(name).has_value(); };
    return runner::make_live_stage(config::load_rig(*rig, {ports::interface_names(), has_program}));
  }
  // Running the reference under a real device's name would be a false PASS.
  if (!profile.model) {
    throw InputError(
        fmt::format("{} describes a real device, so it needs --rig FILE; to try the profile on the "
                    "reference instead, add model = \"reference\" to it",
                    dut));
  }
  return arguments.has("live") ? runner::make_live_stage(private_rig(dut, arguments.seed()))
                               : runner::make_virtual_stage(runner::factory_for(profile));
}

report::Invocation describe(const Arguments& arguments, const std::string& dut) {
  report::Invocation how{.version = MRC_VERSION,
                         .command = {arguments.program, "run", "--dut", dut},
                         .filter = arguments.text("filter"),
                         .started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)))};
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    how.command.insert(how.command.end(), {"--rig", *rig});
  } else if (arguments.has("live")) {
    how.command.emplace_back("--live");
  }
  return how;
}

/// A terminal gets a progress line and only the cases that did not pass. A pipe gets every case.
runner::RunResult run_with_progress(runner::Stage& stage, const bench::Profile& profile,
                                    const std::vector<const bench::Case*>& cases, Seed seed,
                                    const runner::RandomOptions& random, bool quiet) {
  const ProgressLine line;
  line.show(0, cases.size(), "checking the rig");
  const auto starting = [&](const bench::Case& spec, std::size_t index, std::size_t total) {
    line.show(index, total, spec.id);
  };
  const auto finished = [&](const runner::CaseResult& result) {
    if (!quiet && (!output_is_terminal() || result.verdict() != Verdict::pass)) {
      line.clear();
      std::cout << report::case_line(result, output_colour()) << std::flush;
    }
  };
  return run_suite(stage, profile, cases, seed, {starting, finished}, random);
}

int run(const Arguments& arguments) {
  const std::string dut = arguments.text("dut").value_or("reference");
  const std::optional<std::string> folder = arguments.text("out");
  const Seed seed = arguments.seed();
  check_backend(arguments.text("backend"));
  const std::vector<const bench::Case*> cases = choose_cases(arguments.text("filter"));
  const runner::RandomOptions random{choose_sequence(arguments.text("sequence"), cases)};
  const bench::Profile profile = resolve_dut(dut);

  std::unique_ptr<runner::Stage> stage = make_stage(arguments, dut, profile);
  if (folder) {
    report::prepare_folder(*folder);
  }

  report::Invocation how = describe(arguments, dut);
  const Instant start = ports::wall_now();
  const runner::RunResult result =
      run_with_progress(*stage, profile, cases, seed, random, arguments.has("json"));
  how.wall = ports::wall_now() - start;
  stage.reset();

  // The verdicts are printed even if the files cannot be written.
  const report::Report report(result, std::move(how));
  const auto print = [&](const std::optional<std::string>& written_to) {
    std::cout << (arguments.has("json")
                      ? to_json(report)
                      : report::wrapped(summary(report, written_to, output_colour()), output_width()));
  };
  try {
    if (folder) {
      write_files(report, *folder);
    }
  } catch (const std::system_error&) {
    print(std::nullopt);
    throw;
  }
  print(folder);
  if (result.error && arguments.has("json")) {
    std::cerr << "mrc: " << report::printable(*result.error) << '\n';
  }
  return raw(exit_code(result));
}

}  // namespace

Command run_command() {
  return {
      "run",
      "",
      "Run the conformance suite against a device.",
      {{"dut", "NAME_OR_FILE",
        "The device: reference (the default), mutant:NAME, variant:NAME, or a profile"},
       {"rig", "FILE", "Run live, on the interfaces and with the agent that this file names"},
       {"live", "", "Without --rig: run a built-in device in another process, over private veth pairs"},
       {"backend", "pcap", "How frames are sent and received in a live run"},
       {"filter", "GLOB", "Run only the cases whose ids match, or the cases for requirements like MRC-7.5-1"},
       {"seed", "N", "Decides PSNs, entropy and payloads (default 1)"},
       {"sequence", "STEPS", "Run a random case on these steps, as a rerun command gives them"},
       {"out", "DIR", "Write report.html, report.json, junit.xml and the captures here"},
       {"json", "", "Print report.json and nothing else"}},
      {"mrc run --out report", "mrc run --live --filter 'responder.*'",
       "mrc run --dut mutant:ack-credit-zero", "mrc run --dut my-nic.toml --rig my-lab.toml --out report"},
      run};
}

}  // namespace mrc::cli
