#include "conformance/result/result.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mrc {
namespace {

std::string waiver_of(const std::vector<Finding>& findings, Verdict verdict) {
  std::string reason;
  for (const Finding& finding : findings) {
    if (finding.verdict == verdict || finding.verdict == Verdict::error) {
      if (finding.source.waiver.empty()) {
        return {};
      }
      reason = reason.empty() ? finding.source.waiver : reason;
    }
  }
  return reason;
}

void judge(Result::Row& row, const Result& result, Scope scope) {
  std::ranges::stable_sort(row.findings, std::greater(), [&](const Finding& finding) {
    return std::pair(finding.verdict, std::ranges::count(row.cases, finding.source.case_id));
  });
  row.verdict = row.partial_verdict;
  row.waiver = waiver_of(row.findings, row.verdict);
  if (row.verdict != Verdict::pass || result.environment == Environment::capture) {
    return;
  }
  const auto ran = std::ranges::count_if(row.cases, [&](const std::string& id) {
    return result.find_case(id) != nullptr && result.find_case(id)->verdict != Verdict::not_tested;
  });
  if (scope == Scope::traffic && result.complete) {
    row.note = "It held in this traffic. That is weaker than a PASS from mrc run.";
  } else if (ran < std::ssize(row.cases)) {
    row.verdict = Verdict::inconclusive;
    row.note = fmt::format("Only {} of its {} cases ran.", ran, row.cases.size());
  } else if (row.cases.empty() && row.id != script_expectation.id &&
             (!result.complete || scope != Scope::whole_suite)) {
    row.verdict = Verdict::inconclusive;
    row.note = "No packet broke it, but only the whole suite brings every kind of packet that it applies to.";
  }
  if (row.verdict == Verdict::pass && !row.known_deviation.empty()) {
    row.note = "The profile lists it as a known deviation, but it passed.";
  }
}

Ending ending_of(const Result& result) {
  const bool is_capture = result.environment == Environment::capture;
  const auto any = [&](Verdict verdict) {
    return is_capture ? result.count(verdict) > 0
                      : std::ranges::count(result.cases, verdict, &Result::Case::verdict) > 0;
  };
  // A failure that is expected has been judged all the same.
  const bool has_waived = std::ranges::any_of(result.requirements, [](const Result::Row& row) {
    return !row.waiver.empty() && is_violation(row.verdict);
  });
  return {.failed = std::ranges::any_of(result.requirements, &Result::Row::fails_the_run),
          .broke = !result.complete || any(Verdict::error),
          .passed = any(Verdict::pass) || any(Verdict::warn) || has_waived,
          .undecided = !is_capture && std::ranges::any_of(result.requirements, &Result::Row::is_undecided)};
}

std::string good_headline(const Result& result, Scope scope) {
  std::string_view where = result.filter || result.shard ? " in the cases selected" : "";
  if (scope == Scope::traffic) {
    where =
        result.environment == Environment::capture ? " in this capture" : " in the answers to this capture";
  }
  // Rows for another kind of device are not counted as untested.
  const auto rest = std::ranges::count_if(result.requirements, [&](const Result::Row& row) {
    return row.verdict == Verdict::not_tested ? result.environment == Environment::capture ||
                                                    (row.role == "switch") == result.is_of_a_switch()
                                              : row.verdict != Verdict::pass && !is_violation(row.verdict);
  });
  const std::size_t warned = result.count(Verdict::warn);
  const std::size_t waived = result.count(Verdict::fail);
  return fmt::format("No failure{}{}. Requirements passed: {}{}; not tested or not decided: {}.", where,
                     waived > 0 ? fmt::format(", except {} waived", waived) : "", result.count(Verdict::pass),
                     warned > 0 ? fmt::format("; warned: {}", warned) : "", rest);
}

std::string headline_of(const Result& result, Scope scope, bool lacks_a_shard) {
  const bool is_capture = result.environment == Environment::capture;
  std::string_view early = is_capture ? "The capture was not read to its end" : "The rig broke";
  if (lacks_a_shard) {
    early = "A shard is missing";
  } else if (result.interrupted) {
    early = is_capture ? "The check was interrupted" : "The run was interrupted";
  }
  const std::size_t failed = result.count(Verdict::fail);
  std::string excused;
  for (const std::string_view excuse : {"known", "waived"}) {
    const auto count = std::ranges::count_if(result.requirements, [&](const Result::Row& row) {
      return row.verdict == Verdict::fail && row.excuse() == excuse;
    });
    excused += count > 0 && !is_capture ? fmt::format(" ({} {})", count, excuse) : "";
  }
  const auto undecided =
      is_capture ? 0 : std::ranges::count_if(result.requirements, &Result::Row::is_undecided);
  switch (result.exit_code) {
    case ExitCode::failed:
      if (result.complete && failed == 1 &&
          std::ranges::any_of(result.requirements, [](const Result::Row& row) {
            return row.id == script_expectation.id && row.verdict == Verdict::fail;
          })) {
        return "FAIL: the device does not do what a script expects. No requirement of the specification "
               "failed.";
      }
      return fmt::format("FAIL: the {} {} {}requirement{}{}.{}",
                         is_capture ? "capture shows" : "device breaks", failed, is_capture ? "broken " : "",
                         failed == 1 ? "" : "s", excused,
                         result.complete ? "" : fmt::format(" {}, so there may be more.", early));
    case ExitCode::error:
      return fmt::format("ERROR: no verdict{}. {}.", is_capture ? "" : " on the device",
                         result.complete ? "Some cases could not be carried out" : early);
    case ExitCode::nothing_judged:
      return undecided == 0
                 ? "Nothing could be judged."
                 : fmt::format(
                       "INCONCLUSIVE: {} MUST or FORMAT requirement{} undecided, so the device may or "
                       "may not conform. Requirements passed: {}.",
                       undecided, undecided == 1 ? " is" : "s are", result.count(Verdict::pass));
    default:
      return good_headline(result, scope);
  }
}

}  // namespace

Result::Row::Row(RequirementId requirement)
    : id(requirement->id),
      level(name(requirement->level)),
      section(requirement->section()),
      role(requirement->role),
      when(requirement->when),
      statement(requirement->statement) {}

bool Result::Row::is_undecided() const {
  return (level == name(Level::must) || level == name(Level::format)) &&
         std::ranges::any_of(findings, [](const Finding& finding) {
           return finding.verdict == Verdict::inconclusive && finding.source.waiver.empty();
         });
}

Result::Result(Environment where, const Invocation& how)
    : environment(where),
      suite_version(how.version),
      filter(how.filter),
      shard(how.shard),
      hosts(how.hosts),
      started(how.started),
      wall_s(std::chrono::duration<double>(how.wall).count()) {}

const Result::Row& Result::row(RequirementId requirement) const {
  return requirements.at(static_cast<std::size_t>(std::ranges::find(requirements, requirement->id, &Row::id) -
                                                  requirements.begin()));
}

const Result::Case* Result::find_case(std::string_view id) const {
  const auto found = std::ranges::find(cases, id, &Case::id);
  return found == cases.end() ? nullptr : &*found;
}

bool Result::is_of_a_switch() const {
  // A script's id does not say.
  const auto has_switch_cases = [](const Row& row) {
    return row.role == "switch" && row.note != only_for_switches;
  };
  return !cases.empty() &&
         (cases.front().id.starts_with("switch.") || cases.front().id.starts_with("explore.switch-") ||
          (cases.front().id.starts_with("script.") && std::ranges::any_of(requirements, has_switch_cases)));
}

std::size_t Result::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(requirements, verdict, &Row::verdict));
}

void roll_up(Result& result, Scope scope, bool lacks_a_shard) {
  // As after --fail-fast.
  if (scope == Scope::whole_suite &&
      std::ranges::count(result.cases, Verdict::not_tested, &Result::Case::verdict) > 0) {
    scope = Scope::part_of_suite;
  }
  for (Result::Case& each : result.cases) {
    each.waiver = waiver_of(each.findings, each.verdict);
  }
  for (Result::Row& row : result.requirements) {
    judge(row, result, scope);
  }
  result.exit_code = exit_code_of(ending_of(result));
  result.headline = headline_of(result, scope, lacks_a_shard);
}

}  // namespace mrc
