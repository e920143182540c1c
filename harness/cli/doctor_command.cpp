#include <fmt/core.h>

#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/suite.hpp"
#include "harness/report/escape.hpp"

namespace mrc::cli {
namespace {

using runner::Diagnosis;
using runner::Health;

std::string to_text(const runner::RunResult& run, bool own_rig) {
  const std::vector<Diagnosis>& diagnoses = run.checkup.diagnoses();
  std::string text;
  for (const Diagnosis& diagnosis : diagnoses) {
    const std::string_view status = std::array{"ok", "WARN", "ERROR"}.at(raw(diagnosis.health));
    text += report::printable(fmt::format("{:<5} {:<10} {:<8} {}", status, diagnosis.check, diagnosis.subject,
                                          diagnosis.message)) +
            "\n";
    text += diagnosis.mend.empty() ? "" : fmt::format("      try: {}\n", report::printable(diagnosis.mend));
  }
  if (run.interrupted) {
    return text + "Interrupted.\n";
  }
  if (run.error) {
    const bool shown = std::ranges::count(diagnoses, Health::error, &Diagnosis::health) > 0;
    return text + (shown ? "" : fmt::format("ERROR {}\n", report::printable(*run.error))) +
           "The rig is not ready, and the checks that come after an ERROR were left out.\n";
  }
  if (run.checkup.costs_verdicts()) {
    return text + "The rig is not ready: a run would go on, but leave verdicts undecided.\n";
  }
  const auto warnings = std::ranges::count(diagnoses, Health::warning, &Diagnosis::health);
  return text +
         fmt::format(
             "{}{}.\n",
             own_rig ? "The rig is ready"
                     : "This host can run the suite on private veth pairs; --rig FILE checks a lab",
             warnings == 0 ? "" : fmt::format(", with {} warning{}", warnings, warnings == 1 ? "" : "s"));
}

int doctor(const Arguments& arguments) {
  // With a rig but no profile, any device may be at the far end.
  const std::string word = arguments.text("dut").value_or("reference");
  Dut dut{word, resolve_dut(word)};
  if (arguments.has("rig") && !arguments.has("dut")) {
    dut.profile.model.reset();
  }
  std::vector<std::string> hosts;
  const runner::RunResult run =
      run_on(make_stage(arguments, dut, /*live=*/true, hosts), dut.profile, {}, arguments.seed());
  std::cout << (arguments.has("json") ? report::checkup_as_json(run) : to_text(run, arguments.has("rig")));
  return raw(runner::exit_code_of(
      {.broke = !run.complete(), .passed = true, .undecided = run.checkup.costs_verdicts()}));
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "",
          "Check a rig, and give the command that mends each problem. It changes no setting, but runs a "
          "switch's hooks.",
          with_backend({{"rig", "FILE", "The rig. Without it: private veth pairs, as in mrc run --live"},
                        {"dut", "NAME_OR_FILE", "The device's profile, for its UDP port, PMTU and DSCPs"},
                        {"json", "", "Print one JSON object and nothing else"}}),
          {"mrc doctor --dut my-nic.toml --rig my-lab.toml"},
          doctor};
}

}  // namespace mrc::cli
