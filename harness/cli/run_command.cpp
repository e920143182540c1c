#include <fmt/format.h>

#include "conformance/cases/cases.hpp"
#include "conformance/devices/switch_models.hpp"
#include "conformance/explorer/sequence.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/suite.hpp"

namespace mrc::cli {
namespace {

using config::InputError;
using runner::Subject;

constexpr int default_minutes = 10;

/// Without --dut: the reference, or the reference switch if only that has the cases asked for.
Dut choose_dut(const Arguments& arguments, const std::optional<std::string>& filter) {
  const bool for_switch = !arguments.has("rig") && runner::select_cases(filter).empty() &&
                          !runner::select_cases(filter, Subject::a_switch).empty();
  const std::string word =
      arguments.text("dut").value_or(std::string(for_switch ? devices::reference_switch : "reference"));
  return {word, resolve_dut(word)};
}

std::vector<const tester::Case*> choose_cases(const std::optional<std::string>& filter, Subject subject) {
  std::vector<const tester::Case*> cases = runner::select_cases(filter, subject);
  if (cases.empty()) {
    const bool is_switch = subject == Subject::a_switch;
    if (!runner::select_cases(filter, is_switch ? Subject::an_endpoint : Subject::a_switch).empty()) {
      throw InputError(fmt::format("--filter '{}' matches only cases for {}; name one with --dut", *filter,
                                   is_switch ? "an endpoint" : "a switch"));
    }
    std::vector<std::string> ids;
    for (const tester::Case& spec : cases::all_cases()) {
      ids.emplace_back(spec.id);
    }
    throw InputError(fmt::format(
        "--filter '{}' matches no case; {}", *filter,
        config::suggest(*filter, ids, "see mrc list cases, or try a pattern like 'responder.*'")));
  }
  return cases;
}

tester::Sequence choose_sequence(const std::optional<std::string>& text,
                                 const std::vector<const tester::Case*>& cases) {
  if (!text) {
    return {};
  }
  if (!std::ranges::all_of(cases, [](const tester::Case* spec) { return spec->takes_steps(); })) {
    throw InputError(
        "--sequence is for the random cases and the explorer's; add --filter responder.random, or another of "
        "them");
  }
  try {
    return explorer::parse_steps(*text);
  } catch (const std::invalid_argument& error) {
    throw InputError(fmt::format("--sequence: {}", error.what()));
  }
}

std::optional<Duration> depth_given(const Arguments& arguments) {
  constexpr double most_minutes = 7 * 24 * 60;
  const std::optional<double> minutes = arguments.real("minutes", 0, most_minutes);
  if (!arguments.has("deep")) {
    if (minutes) {
      throw InputError("--minutes is the length of a deep run; add --deep");
    }
    return std::nullopt;
  }
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double, std::ratio<60>>(minutes.value_or(default_minutes)));
}

int run(const Arguments& arguments) {
  const Dut dut = choose_dut(arguments, arguments.text("filter"));
  const std::vector<const tester::Case*> cases =
      choose_cases(arguments.text("filter"), runner::subject_of(dut.profile));
  const runner::RandomOptions random{.sequence = choose_sequence(arguments.text("sequence"), cases),
                                     .deep = depth_given(arguments)};
  std::vector<std::string> command{"run"};
  if (random.deep) {
    command.insert(command.end(), {"--deep", "--minutes",
                                   arguments.text("minutes").value_or(fmt::to_string(default_minutes))});
  }

  const std::optional<Shard> shard = shard_given(arguments);
  return run_and_report(arguments, dut, shard.value_or(Shard{}).of(cases),
                        {.command = command, .filter = arguments.text("filter"), .shard = shard}, random);
}

}  // namespace

Command run_command() {
  return {
      "run",
      "",
      "Run the conformance suite against a device.",
      with_backend(
          {{"dut", "NAME_OR_FILE",
            "The device: reference (the default), reference-switch, mutant:NAME, variant:NAME, or a profile"},
           {"rig", "FILE", "Run live, on the interfaces and with the agent or hooks that this file names"},
           {"live", "", "Without --rig: run a built-in device over private veth pairs"},

           {"filter", "GLOB",
            "Run only the cases whose ids match, or the cases for requirements like MRC-7.5-1"},
           {"seed", "N", "Decides PSNs, entropy and payloads (default 1)"},
           {"deep", "",
            "Let the explorer take every counter round, and go on with new steps; give each job its own "
            "--seed"},
           {"minutes", "N", "How long --deep goes on (default 10)"},
           {"sequence", "STEPS",
            "Run one of the explorer's or the random cases on these steps, as a rerun command gives them"},
           {"out", "DIR", "Write report.html, report.json, junit.xml and the captures here"},
           overwrite_option(),
           shard_option("cases"),
           {"json", "", "Print report.json and nothing else"}}),
      {"mrc run --out report", "mrc run --live --filter 'responder.*'",
       "mrc run --deep --minutes 60 --seed 7", "mrc run --dut mutant:ack-credit-zero",
       "mrc run --dut reference-switch", "mrc run --dut my-nic.toml --rig my-lab.toml --out report"},
      run};
}

}  // namespace mrc::cli
