#include "harness/report/report.hpp"

#include <fmt/format.h>

#include "harness/config/shell_word.hpp"
#include "harness/report/headline.hpp"

namespace mrc::report {

std::string describe_counts(const std::function<std::size_t(Verdict)>& count) {
  using enum Verdict;
  std::vector<std::string> parts;
  for (const Verdict verdict : {pass, fail, warn, error, inconclusive, not_applicable, not_tested}) {
    if (count(verdict) > 0) {
      parts.push_back(fmt::format("{} {}", count(verdict), name(verdict)));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

Verdict outcome_of(runner::ExitCode code) {
  return std::array{Verdict::pass, Verdict::fail, Verdict::error, Verdict::not_tested}.at(raw(code));
}

Report::Report(const runner::RunResult& result, Invocation how)
    : run(result),
      invocation(std::move(how)),
      requirements(
          by_requirement(result, invocation.is_replay ? runner::Scope::traffic : runner::Scope::suite)) {}

std::string Report::rerun(const runner::CaseResult& result) const {
  const std::string filter = invocation.is_replay ? "" : fmt::format(" --filter {}", result.spec->id);
  return fmt::format("{}{} --seed {}", config::shell_line(invocation.command), filter, raw(run.seed)) +
         (result.sequence.empty() ? "" : " --sequence " + to_string(result.sequence));
}

std::optional<std::string> Report::known_deviation(RequirementId requirement) const {
  const auto& deviations = run.knowledge.profile.known_deviations;
  const auto found = deviations.find(requirement);
  return found == deviations.end() ? std::nullopt : std::optional(found->second);
}

std::string Report::note_on(const runner::RequirementResult& result) const {
  const bool mended = result.verdict == Verdict::pass && known_deviation(result.requirement);
  return mended ? "The profile lists it as a known deviation, but it passed." : result.note;
}

std::string Report::sender(const bench::Record& record) const {
  const std::string who = record.direction == bench::Direction::to_device ? "tester" : "device";
  return run.ports.empty() ? who : fmt::format("{}, {}", who, run.ports.at(raw(record.plane)));
}

std::map<int, std::vector<bench::HabitInfo>> Report::readings() const {
  constexpr int last_point = 19;
  std::map<int, std::vector<bench::HabitInfo>> seen;
  for (int point = 1; point <= last_point; ++point) {
    seen[point] = {};
  }
  for (const ReadingInfo& entry : all_readings()) {
    if (std::ranges::any_of(run.cases, [&](const auto& c) { return c.readings.contains(entry.reading); })) {
      seen[raw(entry.point)].push_back({raw(entry.point), entry.name, entry.meaning});
    }
  }
  for (const bench::Habit habit : run.knowledge.habits) {
    const bench::HabitInfo& entry = bench::all_habits.at(raw(habit));
    seen[entry.point].push_back(entry);
  }
  return seen;
}

std::vector<std::string_view> Report::encapsulations() const {
  std::vector<std::string_view> names;
  for (const bench::Encapsulation form : run.knowledge.encapsulations) {
    const auto has_form = [form](const bench::Record& record) {
      return record.parsed && *record.parsed && record.packet().outer &&
             record.packet().outer->srh.has_value() == (form == bench::Encapsulation::srv6_srh);
    };
    // An endpoint's case may choose its own, as a replay does.
    const bool was_used = form == bench::Encapsulation::ip || run.knowledge.profile.as_switch ||
                          std::ranges::any_of(run.cases, [&](const runner::CaseResult& one) {
                            return std::ranges::any_of(one.trace, has_form);
                          });
    if (was_used && !run.knowledge.blocked.contains(form)) {
      names.push_back(name(form));
    }
  }
  return names;
}

std::vector<std::string> Report::rig_warnings() const {
  std::vector<std::string> sentences;
  for (const runner::Diagnosis& diagnosis : run.checkup.diagnoses()) {
    if (diagnosis.health == runner::Health::warning) {
      sentences.push_back(diagnosis.sentence());
    }
  }
  return sentences;
}

std::vector<const runner::RequirementResult*> Report::problems() const {
  std::vector<const runner::RequirementResult*> list;
  for (const runner::RequirementResult& result : requirements) {
    if (result.verdict > Verdict::pass && !result.findings.empty() && !is_rig_error(result.verdict)) {
      list.push_back(&result);
    }
  }
  std::stable_sort(list.begin(), list.end(),
                   [](const auto* a, const auto* b) { return a->verdict > b->verdict; });
  return list;
}

std::string Report::headline() const {
  using Scope = Standing::Scope;
  const Scope part = invocation.filter || invocation.shard ? Scope::selection : Scope::suite;
  Standing standing{.code = exit_code(run),
                    .complete = run.complete(),
                    .interrupted = run.interrupted,
                    .undecided = undecided_rows(run).size(),
                    .scope = invocation.is_replay ? Scope::replay : part};
  for (const runner::RequirementResult& row : requirements) {
    if (row.verdict != Verdict::not_tested ||
        (row.requirement->role == "switch") == run.knowledge.profile.as_switch.has_value()) {
      ++standing.counts[row.verdict];
      standing.known_failures += row.verdict == Verdict::fail && known_deviation(row.requirement) ? 1U : 0U;
    }
  }
  return headline_of(standing);
}

Verdict Report::outcome() const {
  const Verdict verdict = outcome_of(exit_code(run));
  return verdict == Verdict::not_tested && !undecided_rows(run).empty() ? Verdict::inconclusive : verdict;
}

std::string describe_subject(const runner::RunResult& run) {
  const bench::DeviceInfo& device = run.knowledge.device;
  const std::string& profile = run.knowledge.profile.name;
  const std::string_view how =
      run.environment == runner::Environment::live ? "live over network interfaces" : "in virtual time";
  if (device.name.empty()) {
    return fmt::format("{} (device not identified), {}", profile, how);
  }
  return fmt::format("{} ({}{}, version {}), {}", profile, device.name == profile ? "" : device.name + ", ",
                     name(device.kind), device.firmware, how);
}

std::string Report::case_counts() const {
  return describe_counts(
      [&](Verdict verdict) { return std::ranges::count(run.cases, verdict, &runner::CaseResult::verdict); });
}

std::string Report::requirement_counts() const {
  return describe_counts([&](Verdict verdict) {
    return std::ranges::count(requirements, verdict, &runner::RequirementResult::verdict);
  });
}

Digest digest_of(const runner::RequirementResult& result) {
  constexpr std::size_t most_shown = 3;
  Digest digest;
  std::size_t hidden = 0;
  for (const runner::CaseFinding& found : result.findings) {
    if (found.finding->verdict != result.verdict) {
      continue;
    }
    const bool seen = std::any_of(digest.shown.begin(), digest.shown.end(), [&](const auto& other) {
      return other.finding->claim.what == found.finding->claim.what;
    });
    if (seen || digest.shown.size() == most_shown) {
      ++hidden;
    } else {
      digest.shown.push_back(found);
    }
  }
  if (hidden > 0) {
    digest.rest = fmt::format("And {} more, in this and other cases; report.json lists them all.", hidden);
  }
  return digest;
}

std::string capture_path(std::string_view case_id) {
  return fmt::format("captures/{}.pcapng", case_id);
}

std::string citation(RequirementId requirement) {
  return fmt::format("{}, {}section {}", name(requirement->level),
                     requirement->id.starts_with("UET") ? "UET " : "", requirement->section());
}

}  // namespace mrc::report
