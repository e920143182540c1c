// report.json of a capture. It has the keys of a run's, and more (docs/reports.md).
#include "harness/check/report.hpp"
#include "harness/report/json_parts.hpp"

namespace mrc::check {
namespace {

using report::Json;
using report::list;
using report::or_null;

Json address(const std::optional<IpAddress>& value) {
  return value ? Json(to_string(*value)) : Json();
}

/// `incident` is null for an INCONCLUSIVE.
Json finding(const Report& report, const rules::Conclusion& problem, const rules::Offence* offence,
             const rules::Incident* incident) {
  const RequirementId requirement = problem.rule->requirement;
  Json json{{"requirement", requirement->id},
            {"case", nullptr},
            {"verdict", name(problem.verdict)},
            {"message", explain(problem)},
            {"expected", nullptr},
            {"observed", nullptr},
            {"frame", nullptr},
            {"frame_summary", nullptr},
            {"repeats", 0},
            {"rerun", report.rerun()},
            {"rule", problem.rule->name},
            {"by", nullptr},
            {"file", nullptr},
            {"file_frame", nullptr},
            {"options", or_null(problem.options)}};
  if (incident != nullptr) {
    json.update(
        Json{{"message", Finding{requirement, problem.verdict, incident->claim}.message()},
             {"expected", incident->claim.expected},
             {"observed", incident->claim.observed},
             {"frame", raw(incident->origin.frame)},
             {"frame_summary", incident->summary},
             {"repeats", incident == &offence->first.back() ? offence->count - offence->first.size() : 0},
             {"by", culprit(*problem.rule, *offence)},
             {"file", report.result.files[incident->origin.file]},
             {"file_frame", raw(incident->origin.in_file)}});
  }
  return json;
}

Json requirement(const Report& report, const RequirementResult& result) {
  Json findings = Json::array();
  for (const rules::Conclusion& problem : result.problems) {
    for (const rules::Offence& offence : problem.offences) {
      for (const rules::Incident& incident : offence.first) {
        findings.push_back(finding(report, problem, &offence, &incident));
      }
    }
    if (result.verdict == Verdict::inconclusive) {
      findings.push_back(finding(report, problem, nullptr, nullptr));
    }
  }
  Json entry = report::requirement_entry(result.requirement, result.verdict);
  entry.update(Json{{"cases", Json::array()},
                    {"note", or_null(result.note)},
                    {"known_deviation", or_null(report.known_deviation(result.requirement))},
                    {"findings", findings}});
  return entry;
}

Json connection(const Result& result, const rules::Statistics& each) {
  const auto qpn = [](const std::optional<Qpn>& value) { return value ? Json(raw(*value)) : Json(); };
  Json json{{"requestor", to_string(each.ends.requestor)},
            {"requestor_qpn", qpn(each.ends.requestor_qpn)},
            {"responder", to_string(each.ends.responder)},
            {"responder_qpn", qpn(each.ends.responder_qpn)},
            {"duration_s", each.last > each.first ? report::seconds(each.last - each.first) : 0},
            {"goodput_gbps", or_null(goodput_gbps(each))}};
  for (const auto& [key, member] : rules::count_names) {
    json[key] = each.*member;
  }
  json["reordering_depth"] = each.reordering;
  json["rtt_us"] = each.trips == 0 ? Json()
                                   : Json{{"samples", each.trips},
                                          {"min", report::in_us(each.shortest_trip)},
                                          {"mean", mean_trip_us(each)},
                                          {"max", report::in_us(each.longest_trip)}};
  const auto [fewest, most] = ev_spread(each);
  json["evs"] = {{"count", each.by_ev.size()}, {"fewest_writes", fewest}, {"most_writes", most}};
  json["planes"] = list(each.by_interface, [&](const auto& entry) {
    return Json{{"interface", result.interfaces.at(entry.first)}, {"writes", entry.second}};
  });
  for (const auto& [point, reading] : readings_seen(each)) {
    json["readings"][point].push_back(reading);
  }
  return json;
}

Json capture(const Result& result) {
  const Census& census = result.census;
  Json others = Json::object();
  for (const auto& [kind, count] : census.others) {
    others[to_string(kind)] = count;
  }
  return {{"files", result.files},
          {"frames", census.frames},
          {"mrc_frames", census.mrc_frames},
          {"trimmed", census.trimmed},
          {"snapped", census.snapped},
          {"cut_by_mirror", census.cut_by_mirror},
          {"cut_in_headers", census.stubs},
          {"joined", census.joined},
          {"damaged", census.damaged},
          {"resized", census.resized},
          {"rewritten", census.rewritten},
          {"filled_checksums", census.filled_checksums},
          {"malformed_srhs", census.malformed_srhs},
          {"other_frames", others},
          {"encapsulations", wrappers_seen(census)},
          {"vantage", name(result.request.vantage)},
          {"at", address(result.request.at)},
          {"complete", result.request.complete},
          {"device", address(result.request.device)},
          {"warnings", result.warnings}};
}

}  // namespace

std::string to_json(const Report& report) {
  const Result& result = report.result;
  std::set<std::string> ports;
  for (const rules::Statistics& each : result.connections) {
    const bool is_usual = each.udp_port == wire::default_udp_port || each.udp_port == wire::roce_udp_port;
    ports.insert(is_usual ? std::to_string(each.udp_port) : "other");
  }
  Json readings = Json::object();
  readings["A1"] = ports;
  for (const OpenPoint point : all_open_points()) {
    Json& seen = readings[to_string(point)] = Json::array();
    for (const Reading reading : readings_of(point)) {
      if (std::ranges::any_of(result.connections,
                              [&](const rules::Statistics& each) { return each.readings[raw(reading)]; })) {
        seen.push_back(info(reading).name);
      }
    }
  }
  return report::to_text(Json{
      {"schema", "mrc-report/1"},
      {"environment", "capture"},
      {"suite_version", report.invocation.version},
      {"profile", result.request.profile ? Json(result.request.profile->name) : Json()},
      {"device", nullptr},
      {"seed", nullptr},
      {"rig_checks", Json::array()},
      {"encapsulations", nullptr},
      {"filter", nullptr},
      {"shard", nullptr},
      {"hosts", Json::array()},
      {"first_rqmsn", nullptr},
      {"started", report.invocation.started},
      {"wall_s", report::seconds(report.invocation.wall)},
      {"peak_memory_bytes", report.peak_memory},
      {"complete", !result.interrupted && result.errors.empty()},
      {"interrupted", result.interrupted},
      {"error", result.errors.empty() ? Json() : Json(result.errors.front())},
      {"exit_code", raw(result.exit_code())},
      {"headline", report.headline()},
      {"policy", report::format_policy},
      {"readings", readings},
      {"capture", capture(result)},
      {"connections",
       list(result.connections, [&](const rules::Statistics& each) { return connection(result, each); })},
      {"cases", Json::array()},
      {"requirements",
       list(result.requirements, [&](const RequirementResult& each) { return requirement(report, each); })}});
}

}  // namespace mrc::check
