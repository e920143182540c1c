#include "conformance/result/result.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mrc {
namespace {

void judge(Result::Row& row, const Result& result, Scope scope) {
  std::ranges::stable_sort(row.findings, std::greater(), [&](const Finding& finding) {
    return std::pair(finding.verdict, std::ranges::count(row.cases, finding.source.case_id));
  });
  row.verdict = row.partial_verdict;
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
  } else if (row.cases.empty() && (!result.complete || scope != Scope::whole_suite)) {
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
  return {.failed = result.count(Verdict::fail) > 0,
          .broke = !result.complete || any(Verdict::error),
          .passed = any(Verdict::pass) || any(Verdict::warn),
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
                                              : row.verdict != Verdict::pass && row.verdict != Verdict::warn;
  });
  const std::size_t warned = result.count(Verdict::warn);
  return fmt::format("No failure{}. Requirements passed: {}{}; not tested or not decided: {}.", where,
                     result.count(Verdict::pass), warned > 0 ? fmt::format("; warned: {}", warned) : "",
                     rest);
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
  const auto known = std::ranges::count_if(result.requirements, [](const Result::Row& row) {
    return row.verdict == Verdict::fail && row.is_known_failure();
  });
  const auto undecided =
      is_capture ? 0 : std::ranges::count_if(result.requirements, &Result::Row::is_undecided);
  switch (result.exit_code) {
    case ExitCode::failed:
      return fmt::format("FAIL: the {} {} {}requirement{}{}.{}",
                         is_capture ? "capture shows" : "device breaks", failed, is_capture ? "broken " : "",
                         failed == 1 ? "" : "s",
                         known > 0 && !is_capture ? fmt::format(" ({} known)", known) : "",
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
         std::ranges::count(findings, Verdict::inconclusive, &Finding::verdict) > 0;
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

std::size_t Result::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(requirements, verdict, &Row::verdict));
}

void roll_up(Result& result, Scope scope, bool lacks_a_shard) {
  for (Result::Row& row : result.requirements) {
    judge(row, result, scope);
  }
  result.exit_code = exit_code_of(ending_of(result));
  result.headline = headline_of(result, scope, lacks_a_shard);
}

}  // namespace mrc
