#include "harness/cli/suite.hpp"

#include <fmt/core.h>

#include <iostream>

#include "conformance/devices/switch_models.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/delivery.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/config/host_names.hpp"
#include "harness/ports/host.hpp"
#include "harness/ports/private_veth.hpp"
#include "harness/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/files.hpp"

namespace mrc::cli {
namespace {

using config::InputError;

/// A veth pair for each plane in a namespace of our own, with `mrc endpoint` on the far ends.
config::Rig private_rig(const std::string& dut, Seed seed) {
  const bench::Addressing addressing = runner::default_addressing();
  config::Rig rig{.agent_command = {own_path().string(), "endpoint", "--dut", dut, "--address",
                                    to_string(addressing.device), "--seed", std::to_string(raw(seed))},
                  .addressing = addressing,
                  .bare_cable = true};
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

void complete(report::Invocation& how, const Arguments& arguments, const Dut& dut) {
  std::vector<std::string>& words = how.command;
  words.insert(words.begin(), arguments.program);
  words.insert(words.end(), {"--dut", dut.word});
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    words.insert(words.end(), {"--rig", *rig});
  } else if (arguments.has("live")) {
    words.emplace_back("--live");
  }
  std::ranges::copy(words_for(backend_given(arguments)), std::back_inserter(words));
  how.version = MRC_VERSION;
  how.started = utc_now();
}

/// A terminal gets a progress line and only the cases that did not pass. A pipe gets every case.
runner::RunResult run_with_progress(const AnyStage& stage, const bench::Profile& profile,
                                    const std::vector<const bench::Case*>& cases, Seed seed,
                                    const runner::RandomOptions& random, bool quiet,
                                    std::optional<report::RunFolder>& files) {
  const ProgressLine line;
  line.show(0, cases.size(), "checking the rig");
  const auto starting = [&](const bench::Case& spec, std::size_t index, std::size_t total) {
    line.show(index, total, spec.id);
  };
  const auto finished = [&](const runner::RunResult& run, const runner::CaseResult& result) {
    if (files) {
      files->add(run, result);
    }
    if (!quiet && (!output_is_terminal() || result.verdict() != Verdict::pass)) {
      line.clear();
      std::cout << report::case_line(result, output_colour()) << std::flush;
    }
  };
  return run_on(stage, profile, cases, seed, {starting, finished}, random);
}

}  // namespace

AnyStage make_stage(const Arguments& arguments, const Dut& dut, bool live, std::vector<std::string>& hosts) {
  const bench::Profile& profile = dut.profile;
  const ports::Backend backend = backend_given(arguments);
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    hosts.push_back(own_host_name());
    if (profile.as_switch) {
      const config::SwitchRig loaded =
          config::load_switch_rig(*rig, ports::interface_names(), *profile.as_switch);
      for (const auto& [hook, command] : loaded.hooks) {
        config::note_hosts(command, hosts);
      }
      return runner::make_live_switch_stage(loaded, backend);
    }
    const config::Rig loaded = config::load_rig(*rig, ports::interface_names());
    config::note_hosts(loaded.agent_command, hosts);
    return runner::make_live_stage(loaded, backend);
  }
  // Running the reference under a real device's name would be a false PASS.
  if (!profile.model) {
    throw InputError(
        fmt::format("{} describes a real device, so it needs --rig FILE; to try the profile on the "
                    "reference instead, add model = \"{}\" to it",
                    dut.word, profile.as_switch ? devices::reference_switch : "reference"));
  }
  if (!live && backend.driver != ports::Driver::pcap) {
    throw InputError("--backend is for real ports; add --live or --rig FILE");
  }
  if (const std::optional<devices::SwitchAlteration> alteration = devices::find_switch(*profile.model)) {
    return live ? runner::make_private_switch_stage(profile, *alteration, backend)
                : runner::make_virtual_switch_stage(profile, *alteration);
  }
  return live ? runner::make_live_stage(private_rig(dut.word, arguments.seed()), backend)
              : runner::make_virtual_stage(runner::factory_for(profile));
}

runner::RunResult run_on(const AnyStage& stage, const bench::Profile& profile,
                         const std::vector<const bench::Case*>& cases, Seed seed,
                         const runner::Progress& progress, const runner::RandomOptions& random) {
  return stage.index() == 0 ? run_suite(*std::get<0>(stage), profile, cases, seed, progress, random)
                            : run_suite(*std::get<1>(stage), profile, cases, seed, progress);
}

int run_and_report(const Arguments& arguments, const Dut& dut, const std::vector<const bench::Case*>& cases,
                   report::Invocation how, const runner::RandomOptions& random) {
  const std::optional<std::string> folder = arguments.text("out");
  const Seed seed = arguments.seed();
  AnyStage stage = make_stage(arguments, dut, arguments.has("live"), how.hosts);
  std::optional<report::RunFolder> files;
  std::optional<FolderLock> lock;
  if (folder) {
    files.emplace(*folder, earlier_given(arguments));
    lock.emplace(*folder);
  }

  complete(how, arguments, dut);
  const Instant start = ports::wall_now();
  const runner::RunResult result =
      run_with_progress(stage, dut.profile, cases, seed, random, arguments.has("json"), files);
  how.wall = ports::wall_now() - start;
  stage = {};

  const report::Report report(result, std::move(how));
  const auto print = [&](const std::optional<std::string>& written_to) {
    std::cout << (arguments.has("json")
                      ? to_json(report)
                      : report::wrapped(summary(report, written_to, output_colour()), output_width()));
  };
  deliver(
      folder, [&](const std::string& /*into*/) { files->finish(report); }, print);
  if (result.error && arguments.has("json")) {
    std::cerr << "mrc: " << report::printable(*result.error) << '\n';
  }
  return raw(exit_code(result));
}

}  // namespace mrc::cli
