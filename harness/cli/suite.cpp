#include "harness/cli/suite.hpp"

#include <fmt/format.h>

#include <iostream>

#include "conformance/devices/switch_models.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/delivery.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/config/host_names.hpp"
#include "harness/config/section.hpp"
#include "harness/io/ports/host.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/tools/run/run_folder.hpp"
#include "harness/tools/run/waivers.hpp"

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
  }
  std::ranges::copy(words_for(backend_given(arguments)), std::back_inserter(words));
  how.version = MRC_VERSION;
  how.started = utc_now();
}

/// A terminal gets a progress line and only the cases that did not pass. A pipe gets every case.
runner::RunResult run_with_progress(testbed::Testbed& testbed, const tester::Profile& profile,
                                    const std::vector<const tester::Case*>& cases, const Schedule& schedule,
                                    const std::string& started, const runner::RandomOptions& random,
                                    bool quiet, std::optional<runner::RunFolder>& files) {
  const ProgressLine line;
  line.show(0, cases.size(), "checking the rig");
  const auto starting = [&](const tester::Case& spec, std::size_t index, std::size_t total) {
    line.show(index, total, spec.id);
  };
  const auto finished = [&](const runner::RunResult& run, const runner::CaseResult& result) {
    if (files) {
      files->add(run, result);
    }
    if (!quiet && (!output_is_terminal() || result.verdict() != Verdict::pass)) {
      line.clear();
      const bool is_waived =
          result.verdict() == Verdict::fail && !runner::Waivers(run, started).fails(result);
      print_verdict(result.verdict(), fmt::format("{}{}{}", result.spec->id, is_waived ? " (waived)" : "",
                                                  result.runs > 1 ? fmt::format(" (failed {} of {})",
                                                                                result.failures, result.runs)
                                                                  : ""));
    }
  };
  const auto is_last = [&](const runner::RunResult& run, const runner::CaseResult& result) {
    return schedule.fails_fast && runner::Waivers(run, started).fails(result);
  };
  return runner::run_suite(testbed, profile, cases, schedule.seed,
                           {starting, finished, schedule.repeats, is_last}, random);
}

}  // namespace

std::unique_ptr<testbed::Testbed> make_testbed(const Arguments& arguments, const Dut& dut, bool live,
                                               std::vector<std::string>& hosts) {
  const tester::Profile& profile = dut.profile;
  const ports::Backend backend = backend_given(arguments);
  if (const std::optional<std::string> rig = arguments.text("rig")) {
    hosts.push_back(own_host_name());
    if (profile.as_switch) {
      const config::SwitchRig loaded =
          config::load_switch_rig(*rig, ports::interface_names(), *profile.as_switch);
      for (const auto& [hook, command] : loaded.hooks) {
        config::note_hosts(command, hosts);
      }
      return testbed::make_live_switch_testbed(loaded, backend);
    }
    const config::Rig loaded = config::load_rig(*rig, ports::interface_names());
    config::note_hosts(loaded.agent_command, hosts);
    return testbed::make_live_testbed(loaded, backend);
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
    return live ? testbed::make_private_switch_testbed(profile, *alteration, backend)
                : testbed::make_virtual_switch_testbed(profile, *alteration);
  }
  return live ? testbed::make_live_testbed(
                    testbed::private_rig(own_path().string(), dut.word, arguments.seed()), backend)
              : testbed::make_virtual_testbed(testbed::factory_for(profile));
}

int run_and_report(const Arguments& arguments, const Dut& dut, const std::vector<const tester::Case*>& cases,
                   Invocation how, const runner::RandomOptions& random, const Schedule& schedule) {
  const std::optional<std::string> folder = arguments.text("out");
  auto testbed = make_testbed(arguments, dut, arguments.has("live"), how.hosts);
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
                                                  arguments.has("json"), files);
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
