// From what a run has gathered to the result that is stored and shown.
#include <fmt/format.h>

#include "conformance/cases/cases.hpp"
#include "conformance/explorer/sequence.hpp"
#include "conformance/monitor/rules.hpp"
#include "conformance/scripts/steps.hpp"
#include "harness/config/shell_word.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/testbed/waivers.hpp"
#include "harness/tools/run/nearby.hpp"

namespace mrc::runner {
namespace {

std::string why_not_tested(RequirementId requirement, bool has_cases, bool of_switch) {
  if (requirement == RequirementId(script_expectation)) {
    return "No script has an expectation without a requirement.";
  }
  if ((requirement->role == "switch") != of_switch) {
    return of_switch ? "It applies to endpoints." : std::string(only_for_switches);
  }
  if (has_cases) {
    return "Its cases were not run.";
  }
  if (monitor::can_pass(requirement)) {
    return "The device sent no packet that it applies to.";
  }
  const std::string_view reason = cases::why_untestable(requirement);
  return reason.empty() ? "The suite has no case for it."
                        : fmt::format("It cannot be tested from outside. {}", reason);
}

Result::Case case_of(const CaseResult& from, const RunResult& run, const Invocation& how) {
  const tester::Case& spec = *from.spec;
  Result::Case entry{
      .id = std::string(spec.id),
      .verdict = from.verdict(),
      .summary = std::string(spec.summary),
      .leaves_out = std::string(spec.leaves_out),
      .frames = from.trace.size(),
      .capture = from.trace.empty() ? "" : capture_path(spec.id),
      .elapsed_s = report::seconds(from.elapsed),
      .sequence = explorer::to_text(from.sequence),
      .notes = from.notes,
      .counters = from.counters,
      .runs = from.runs,
      .failures = from.failures,
      .script = script_of(from, run.seed).empty() ? "" : script_path(spec.id),
      .transcript = !from.journal.entries().empty() && !spec.is_for_switch() ? transcript_path(spec.id) : ""};
  const std::string choice = spec.script_path.empty()
                                 ? " --filter " + entry.id
                                 : " --script " + config::shell_line({std::string(spec.script_path)});
  entry.rerun =
      fmt::format("{}{} --seed {}{}", config::shell_line(how.command), how.is_replay ? "" : choice,
                  raw(run.seed) + from.round, entry.sequence.empty() ? "" : " --sequence " + entry.sequence);
  for (const RequirementId requirement : spec.covers) {
    entry.requirements.emplace_back(requirement->id);
  }
  for (const Finding* finding : from.findings()) {
    Finding& copy = entry.findings.emplace_back(*finding);
    copy.source = {.case_id = entry.id, .rerun = entry.rerun};
    add_nearby(copy, from, run.ports);
  }
  return entry;
}

Result::Row row_of(RequirementId requirement, const RunResult& run, const Result& result) {
  Result::Row row(requirement);
  for (const tester::Case* spec : cases::cases_for(requirement)) {
    row.cases.emplace_back(spec->id);
  }
  for (const CaseResult& each : run.cases) {
    row.partial_verdict =
        std::max({row.partial_verdict, each.checks.verdict(requirement), each.rules.verdict(requirement)});
  }
  for (const Result::Case& each : result.cases) {
    std::ranges::copy_if(each.findings, std::back_inserter(row.findings),
                         [&](const Finding& finding) { return finding.requirement == requirement; });
  }
  const tester::Profile& profile = run.facts.profile;
  if (profile.known_deviations.contains(requirement)) {
    row.known_deviation = profile.known_deviations.at(requirement);
  }
  if (row.partial_verdict == Verdict::not_tested) {
    row.note = why_not_tested(requirement, !row.cases.empty(), profile.as_switch.has_value());
  }
  return row;
}

std::vector<std::string> encapsulations_of(const RunResult& run) {
  std::vector<std::string> names;
  for (const tester::Encapsulation form : run.facts.encapsulations) {
    const auto has_form = [form](const tester::Record& record) {
      return record.parsed && *record.parsed && record.packet().outer &&
             record.packet().outer->srh.has_value() == (form == tester::Encapsulation::srv6_srh);
    };
    // An endpoint's case may choose its own, as a replay does.
    const bool was_used = form == tester::Encapsulation::ip || run.facts.profile.as_switch ||
                          std::ranges::any_of(run.cases, [&](const CaseResult& one) {
                            return std::ranges::any_of(one.trace, has_form);
                          });
    if (was_used && !run.facts.blocked.contains(form)) {
      names.emplace_back(name(form));
    }
  }
  return names;
}

}  // namespace

std::string capture_path(std::string_view case_id) {
  return fmt::format("captures/{}.pcapng", case_id);
}

std::string script_path(std::string_view case_id) {
  return fmt::format("scripts/{}.lua", case_id);
}

std::string transcript_path(std::string_view case_id) {
  return fmt::format("transcripts/{}.jsonl", case_id);
}

std::string script_of(const CaseResult& result, Seed of_run) {
  if (result.sequence.empty() || !is_violation(result.verdict())) {
    return std::string(result.spec->script);
  }
  const Finding& first = *result.findings().front();
  return scripts::to_script(*result.spec, result.spec->seed_in(Seed{raw(of_run) + result.round}),
                            result.sequence,
                            fmt::format("From {}, where the device broke {}: {}", result.spec->id,
                                        first.requirement->id, first.claim.what));
}

Result outline_of(const RunResult& run, const Invocation& how) {
  Result result(run.environment, how);
  result.profile = run.facts.profile.name;
  result.device = report::device_of(run.facts.device);
  result.seed = std::to_string(raw(run.seed));
  if (run.is_scaled) {
    result.scale_us =
        std::chrono::duration<double, std::micro>(run.facts.profile.timing.scale.unit()).count();
  }
  result.complete = run.complete();
  result.interrupted = run.interrupted;
  result.error = run.error.value_or("");
  for (const RigCheck& check : run.checks.all()) {
    result.rig_checks.push_back({std::string(check.check), check.subject, std::string(name(check.health)),
                                 check.message, check.mend});
  }
  return result;
}

Result to_result(const RunResult& run, const Invocation& how) {
  Result result = outline_of(run, how);
  result.encapsulations = encapsulations_of(run);
  if (run.facts.first_rqmsn) {
    result.first_rqmsn = raw(*run.facts.first_rqmsn);
  }
  for (const ReadingInfo& entry : all_readings()) {
    std::vector<std::string>& seen = result.readings[number_of(entry.point)];
    if (run.facts.readings_seen.contains(entry.reading) ||
        std::ranges::any_of(run.cases,
                            [&](const CaseResult& each) { return each.readings.contains(entry.reading); })) {
      seen.emplace_back(entry.name);
    }
  }
  for (const CaseResult& each : run.cases) {
    result.cases.push_back(case_of(each, run, how));
  }
  const testbed::Waivers waivers(run.facts.profile, run.facts.device.firmware, how.started);
  waivers.apply(result.cases);
  const auto add_row = [&](const Requirement& requirement) {
    Result::Row& row = result.requirements.emplace_back(row_of(RequirementId(requirement), run, result));
    row.note += waivers.note_on(row);
  };
  std::ranges::for_each(catalogue, add_row);
  const auto of_the_suite =
      std::ranges::count_if(run.cases, [](const CaseResult& each) { return each.spec->script_path.empty(); });
  if (how.has_scripts || of_the_suite < std::ssize(run.cases)) {
    add_row(script_expectation);
  }
  const bool is_whole =
      of_the_suite >= std::ranges::count(cases::all_cases(), false, &tester::Case::is_for_switch);
  const Scope of_suite = is_whole ? Scope::whole_suite : Scope::part_of_suite;
  roll_up(result, how.is_replay ? Scope::traffic : of_suite);
  return result;
}

}  // namespace mrc::runner
