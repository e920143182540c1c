// report.json. Its keys are public: see docs/reports.md.
#include <fmt/core.h>

#include "harness/report/json_parts.hpp"

#include "harness/report/report.hpp"

namespace mrc::report {
namespace {

Json describe(const Report& report, const runner::CaseFinding& found) {
  const Finding& finding = *found.finding;
  const bench::Record* record = found.record();
  return {{"requirement", finding.requirement->id},
          {"case", found.source->spec->id},
          {"verdict", name(finding.verdict)},
          {"message", finding.message()},
          {"expected", or_null(finding.claim.expected)},
          {"observed", or_null(finding.claim.observed)},
          {"frame", record != nullptr ? Json(raw(record->number)) : Json()},
          {"frame_summary", record != nullptr ? Json(summarise(*record)) : Json()},
          {"repeats", finding.repeats},
          {"rerun", report.rerun(*found.source)}};
}

Json describe(const Report& report, const runner::CaseResult& result) {
  const bench::Case& spec = *result.spec;
  return {{"id", spec.id},
          {"verdict", name(result.verdict())},
          {"summary", spec.summary},
          {"requirements", list(spec.covers, [](RequirementId requirement) { return requirement->id; })},
          {"leaves_out", or_null(spec.leaves_out)},
          {"frames", result.trace.size()},
          {"capture", result.trace.empty() ? Json() : Json(capture_path(spec.id))},
          {"elapsed_s", seconds(result.elapsed)},
          {"rerun", report.rerun(result)},
          {"sequence", or_null(to_string(result.sequence))},
          {"notes", result.notes},
          {"counters", or_null(result.counters)},
          {"findings", list(result.findings(), [&](const Finding* finding) {
             return describe(report, {&result, finding});
           })}};
}

Json describe(const Report& report, const runner::RequirementResult& result) {
  const RequirementId requirement = result.requirement;
  Json entry = requirement_entry(requirement, result.verdict);
  entry.update(Json{{"partial_verdict", name(result.partial_verdict)},
                    {"cases", list(result.cases, [](const bench::Case* spec) { return spec->id; })},
                    {"note", or_null(report.note_on(result))},
                    {"known_deviation", or_null(report.known_deviation(requirement))},
                    {"findings", list(result.findings, [&](const runner::CaseFinding& found) {
                       return describe(report, found);
                     })}});
  return entry;
}

Json rig_checks(const runner::RunResult& run) {
  if (run.environment != runner::Environment::live) {
    return Json::array();
  }
  return list(run.checkup.diagnoses(), [](const runner::Diagnosis& diagnosis) -> Json {
    return {{"id", diagnosis.check},
            {"subject", or_null(diagnosis.subject)},
            {"status", name(diagnosis.health)},
            {"message", diagnosis.message},
            {"mend", or_null(diagnosis.mend)}};
  });
}

}  // namespace

std::string checkup_as_json(const runner::RunResult& run) {
  return to_text({{"schema", "mrc-doctor/1"},
                  {"ok", run.complete() && !run.checkup.costs_verdicts()},
                  {"error", or_null(run.error)},
                  {"device", device_entry(run.knowledge.device)},
                  {"checks", rig_checks(run)}});
}

std::string to_json(const Report& report) {
  const runner::RunResult& run = report.run;
  Json readings = Json::object();
  for (const auto& [point, seen] : report.readings()) {
    readings[fmt::format("A{}", point)] =
        list(seen, [](const bench::HabitInfo& reading) { return reading.name; });
  }
  const Json json{
      {"schema", "mrc-report/1"},
      {"environment", name(run.environment)},
      {"suite_version", report.invocation.version},
      {"profile", run.knowledge.profile.name},
      {"device", device_entry(run.knowledge.device)},
      {"seed", std::to_string(raw(run.seed))},
      {"filter", or_null(report.invocation.filter)},
      {"shard", shard_entry(report.invocation.shard)},
      {"hosts", report.invocation.hosts},
      {"started", report.invocation.started},
      {"wall_s", seconds(report.invocation.wall)},
      {"complete", run.complete()},
      {"interrupted", run.interrupted},
      {"error", or_null(run.error)},
      {"exit_code", raw(exit_code(run))},
      {"headline", report.headline()},
      {"policy", format_policy},
      {"rig_checks", rig_checks(run)},
      {"encapsulations", report.encapsulations()},
      {"readings", readings},
      {"first_rqmsn", run.knowledge.first_rqmsn ? Json(raw(*run.knowledge.first_rqmsn)) : Json()},
      {"cases", list(run.cases, [&](const runner::CaseResult& result) { return describe(report, result); })},
      {"requirements", list(report.requirements, [&](const runner::RequirementResult& result) {
         return describe(report, result);
       })}};
  return to_text(json);
}

}  // namespace mrc::report
