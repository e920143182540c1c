#include "harness/tools/run/doctor.hpp"

#include <fmt/format.h>

#include "harness/report/escape.hpp"
#include "harness/report/json_parts.hpp"

namespace mrc::runner {

std::string doctor_text(const RunResult& run, bool own_rig) {
  const std::vector<RigCheck>& all = run.checks.all();
  std::string text;
  for (const RigCheck& check : all) {
    const std::string_view status = std::array{"ok", "WARN", "ERROR"}.at(raw(check.health));
    text += report::printable(
                fmt::format("{:<5} {:<10} {:<8} {}", status, check.check, check.subject, check.message)) +
            "\n";
    text += check.mend.empty() ? "" : fmt::format("      try: {}\n", report::printable(check.mend));
  }
  if (run.interrupted) {
    return text + "Interrupted.\n";
  }
  if (run.error) {
    const bool shown = std::ranges::count(all, Health::error, &RigCheck::health) > 0;
    return text + (shown ? "" : fmt::format("ERROR {}\n", report::printable(*run.error))) +
           "The rig is not ready, and the checks that come after an ERROR were left out.\n";
  }
  if (run.checks.costs_verdicts()) {
    return text + "The rig is not ready: a run would go on, but leave verdicts undecided.\n";
  }
  const auto warnings = std::ranges::count(all, Health::warning, &RigCheck::health);
  return text +
         fmt::format(
             "{}{}.\n",
             own_rig ? "The rig is ready"
                     : "This host can run the suite on private veth pairs; --rig FILE checks a lab",
             warnings == 0 ? "" : fmt::format(", with {} warning{}", warnings, warnings == 1 ? "" : "s"));
}

std::string doctor_json(const RunResult& run) {
  const report::Json whole = report::to_json(outline_of(run));
  return report::to_text({{"schema", "mrc-doctor/1"},
                          {"ok", run.complete() && !run.checks.costs_verdicts()},
                          {"error", whole.at("error")},
                          {"device", whole.at("device")},
                          {"checks", whole.at("rig_checks")}});
}

}  // namespace mrc::runner
