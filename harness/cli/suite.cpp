#include "harness/cli/suite.hpp"

#include <fmt/format.h>

#include <iostream>

#include "conformance/devices/switch_models.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/delivery.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/config/host_names.hpp"
#include "harness/config/section.hpp"
#include "harness/io/ports/host.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/testbed/lockstep.hpp"
#include "harness/testbed/waivers.hpp"
#include "harness/tools/run/run_folder.hpp"

namespace mrc::cli {
namespace {

using config::InputError;

void complete(Invocation& how, const Arguments& arguments, const Dut& dut) {
  std::vector<std::string>& words = how.command;
  words.insert(words.begin(), arguments.program);
  words.insert(words.end(), {"--dut", dut.word});
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    words.insert(words.end(), {"--rig", *rig});
  } else if (arguments.has("live")) {
    words.emplace_back("--live");
  } else if (arguments.has("lockstep")) {
    words.emplace_back("--lockstep");
  }
  if (const std::optional<std::string> scale = arguments.text("scale-us")) {
    words.insert(words.end(), {"--scale-us", *scale});
  }
  std::ranges::copy(words_for(backend_given(arguments)), std::back_inserter(words));
  how.version = MRC_VERSION;
  how.started = utc_now();
}

/// A terminal gets a progress line and only the cases that did not pass. A pipe gets every case.
runner::RunResult run_with_progress(testbed::Testbed& testbed, const tester::Profile& profile,
                                    const std::vector<const tester::Case*>& cases, const Schedule& schedule,
                                    const std::string& started, const runner::RandomOptions& random,
                                    bool quiet, std::optional<runner::RunFolder>& files,
                                    const ProgressLine& line) {
  line.show(0, cases.size(), "checking the rig");
  const auto starting = [&](const tester::Case& spec, std::size_t index, std::size_t total) {
    line.show(index, total, spec.id);
  };
  const auto fails = [&](const runner::RunResult& run, const runner::CaseResult& result) {
    return testbed::Waivers(run.facts.profile, run.facts.device.firmware, started)
        .fails(result.findings(), result.spec->id);
  };
  const auto finished = [&](const runner::RunResult& run, const runner::CaseResult& result) {
    if (files) {
      files->add(run, result);
    }
    if (!quiet && (!output_is_terminal() || result.verdict() != Verdict::pass)) {
      line.clear();
      const bool is_waived = result.verdict() == Verdict::fail && !fails(run, result);
      print_verdict(result.verdict(), fmt::format("{}{}{}", result.spec->id, is_waived ? " (waived)" : "",
                                                  result.runs > 1 ? fmt::format(" (failed {} of {})",
                                                                                result.failures, result.runs)
                                                                  : ""));
    }
  };
  const auto is_last = [&](const runner::RunResult& run, const runner::CaseResult& result) {
    return schedule.fails_fast && fails(run, result);
  };
  return runner::run_suite(testbed, profile, cases, schedule.seed,
                           {starting, finished, schedule.repeats, is_last}, random);
}

void refuse_in_wall_time(const Arguments& arguments) {
  if (arguments.has("lockstep") || arguments.has("scale-us")) {
    throw InputError(
        arguments.has("lockstep")
            ? "--lockstep is for a built-in device without --live; a model's rig has agent.lockstep = true"
            : "--scale-us is for virtual time and lock-step; live, the profile's [timing] sets the waits");
  }
}

void refuse_in_virtual_time(const Arguments& arguments) {
  if (backend_given(arguments).driver != ports::Driver::pcap) {
    throw InputError("--backend is for real ports; add --live or --rig FILE with interfaces");
  }
}

std::unique_ptr<testbed::Testbed> make_rigs_testbed(const Arguments& arguments,
                                                    const tester::Profile& profile, const std::string& file,
                                                    std::vector<std::string>& hosts,
                                                    const agent::Heartbeat& heartbeat) {
  std::optional<config::SwitchRig> of_switch;
  if (profile.as_switch && !config::is_plain_lockstep_rig(file)) {
    of_switch = config::load_switch_rig(file, ports::interface_names(), *profile.as_switch);
    for (const auto& [hook, command] : of_switch->hooks) {
      config::note_hosts(command, hosts);
    }
  }
  const config::Rig rig =
      of_switch ? of_switch->model.value_or(config::Rig()) : config::load_rig(file, ports::interface_names());
  config::note_hosts(rig.agent_command, hosts);
  if (rig.lockstep) {
    refuse_in_virtual_time(arguments);
    return testbed::make_lockstep_testbed(rig, of_switch ? std::optional(of_switch->layout) : std::nullopt,
                                          profile, heartbeat);
  }
  refuse_in_wall_time(arguments);
  return of_switch ? testbed::make_live_switch_testbed(*of_switch, backend_given(arguments))
                   : testbed::make_live_testbed(rig, backend_given(arguments));
}

}  // namespace

std::unique_ptr<testbed::Testbed> make_testbed(const Arguments& arguments, const Dut& dut, bool live,
                                               std::vector<std::string>& hosts, ProgressLine& line) {
  tester::Profile profile = dut.profile;
  if (const std::optional<tester::TimeScale> scale = scale_given(arguments)) {
    profile.least_scale = scale;
  }
  const agent::Heartbeat heartbeat = [&line](Duration time) { line.show_model_time(time); };
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    hosts.push_back(own_host_name());
    return make_rigs_testbed(arguments, profile, *rig, hosts, heartbeat);
  }
  // Running the reference under a real device's name would be a false PASS.
  if (!profile.model) {
    throw InputError(
        fmt::format("{} describes a real device, so it needs --rig FILE, which for a model has "
                    "agent.lockstep = true; to try the profile on the "
                    "reference instead, add model = \"{}\" to it",
                    dut.word, profile.as_switch ? devices::reference_switch : "reference"));
  }
  if (!live) {
    refuse_in_virtual_time(arguments);
    return arguments.has("lockstep")
               ? testbed::make_lockstep_testbed(
                     {.agent_command = {own_path().string(), "endpoint", "--lockstep", "--dut", dut.word},
                      .addressing = testbed::default_addressing()},
                     std::nullopt, profile, heartbeat)
               : testbed::make_virtual_testbed(profile);
  }
  refuse_in_wall_time(arguments);
  const ports::Backend backend = backend_given(arguments);
  if (const std::optional<devices::SwitchAlteration> alteration = devices::find_switch(*profile.model)) {
    return testbed::make_private_switch_testbed(profile, *alteration, backend);
  }
  return testbed::make_live_testbed(testbed::private_rig(own_path().string(), dut.word, arguments.seed()),
                                    backend);
}

int run_and_report(const Arguments& arguments, const Dut& dut, const std::vector<const tester::Case*>& cases,
                   Invocation how, const runner::RandomOptions& random, const Schedule& schedule) {
  const std::optional<std::string> folder = arguments.text("out");
  ProgressLine line;
  auto testbed = make_testbed(arguments, dut, arguments.has("live"), how.hosts, line);
  std::optional<runner::RunFolder> files;
  std::optional<FolderLock> lock;
  if (folder) {
    const std::optional<std::string> rig = arguments.text("rig");
    files.emplace(*folder, earlier_given(arguments),
                  runner::Setup{profile_text(dut.word), rig ? config::rig_without_secrets(*rig) : ""});
    lock.emplace(*folder);
  }

  complete(how, arguments, dut);
  const Instant start = ports::wall_now();
  const runner::RunResult run = run_with_progress(*testbed, dut.profile, cases, schedule, how.started, random,
                                                  arguments.has("json"), files, line);
  line.clear();
  how.wall = ports::wall_now() - start;
  testbed = {};

  const Result result = to_result(run, how);
  const auto show = [&](const std::optional<std::string>& written_to) {
    if (arguments.has("json")) {
      std::cout << report::to_text(report::to_json(result));
    } else {
      print(report::run_summary(result, written_to));
    }
  };
  deliver(folder, [&](const std::string& /*into*/) { files->finish(run, result); }, show);
  if (!result.error.empty() && arguments.has("json")) {
    std::cerr << "mrc: " << report::printable(result.error) << '\n';
  }
  return raw(result.exit_code);
}

}  // namespace mrc::cli
