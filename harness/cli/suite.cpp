#include "harness/cli/suite.hpp"

#include <fmt/chrono.h>

#include <iostream>

#include "harness/cli/dut.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/ports/host.hpp"
#include "harness/ports/private_veth.hpp"
#include "harness/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/files.hpp"

namespace mrc::cli {
namespace {

using config::InputError;

std::string dut_given(const Arguments& arguments) {
  return arguments.text("dut").value_or("reference");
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

void complete(report::Invocation& how, const Arguments& arguments) {
  std::vector<std::string>& words = how.command;
  words.insert(words.begin(), arguments.program);
  words.insert(words.end(), {"--dut", dut_given(arguments)});
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    words.insert(words.end(), {"--rig", *rig});
  } else if (arguments.has("live")) {
    words.emplace_back("--live");
  }
  std::ranges::copy(words_for(backend_given(arguments)), std::back_inserter(words));
  how.version = MRC_VERSION;
  how.started = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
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

}  // namespace

std::unique_ptr<runner::Stage> make_stage(const Arguments& arguments, const bench::Profile& profile,
                                          bool live) {
  const ports::Backend backend = backend_given(arguments);
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    return runner::make_live_stage(config::load_rig(*rig, ports::interface_names()), backend);
  }
  // Running the reference under a real device's name would be a false PASS.
  if (!profile.model) {
    throw InputError(
        fmt::format("{} describes a real device, so it needs --rig FILE; to try the profile on the "
                    "reference instead, add model = \"reference\" to it",
                    dut_given(arguments)));
  }
  if (live) {
    return runner::make_live_stage(private_rig(dut_given(arguments), arguments.seed()), backend);
  }
  if (backend.driver != ports::Driver::pcap) {
    throw InputError("--backend is for real ports; add --live or --rig FILE");
  }
  return runner::make_virtual_stage(runner::factory_for(profile));
}

int run_and_report(const Arguments& arguments, const std::vector<const bench::Case*>& cases,
                   report::Invocation how, const runner::RandomOptions& random) {
  const std::optional<std::string> folder = arguments.text("out");
  const Seed seed = arguments.seed();
  const bench::Profile profile = resolve_dut(dut_given(arguments));
  std::unique_ptr<runner::Stage> stage = make_stage(arguments, profile, arguments.has("live"));
  if (folder) {
    report::prepare_folder(*folder);
  }

  complete(how, arguments);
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

}  // namespace mrc::cli
