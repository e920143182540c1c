// interop.json and predictions. Their keys are public: see docs/interop.md.
#include "harness/report/json_parts.hpp"
#include "harness/tools/interop/matrix.hpp"

namespace mrc::interop {
namespace {

using report::Json;
using report::list;
using report::or_null;

Json describe(const Difference& difference) {
  return {{"point", to_string(difference.point)},
          {"subject", subject_of(difference.point)},
          {"readings", list(difference.readings, [](std::string_view reading) { return or_null(reading); })},
          {"outlook", name(difference.outlook)},
          {"effect", difference.effect}};
}

Json cause_of(const Judgement& judgement) {
  return judgement.cause ? Json(name(*judgement.cause)) : Json();
}

Json describe(const Matrix& matrix, const PairResult& pair, const ScenarioResult& result) {
  const Judgement& judgement = result.judgement;
  Json captures = Json::object();
  for (const Side side : both_sides) {
    if (!result.captures[side].empty()) {
      captures[name(side)] = capture_path(pair, *result.scenario, side);
    }
  }
  const auto entry = [&](const Finding& finding) -> Json {
    const auto& deviations = matrix.lab.members[pair.members[side_of(finding)]].profile.known_deviations;
    const auto deviation = finding.requirement ? deviations.find(finding.requirement) : deviations.end();
    return {{"side", name(side_of(finding))},
            {"requirement", finding.requirement ? Json(finding.requirement->id) : Json()},
            {"statement", finding.requirement ? Json(finding.requirement->statement) : Json()},
            {"message", finding.claim.what},
            {"waiver", or_null(finding.source.waiver)},
            {"known_deviation", deviation != deviations.end() ? Json(deviation->second) : Json()},
            {"frame", finding.claim.frame ? Json(raw(*finding.claim.frame)) : Json()}};
  };
  return {{"id", result.scenario->id},
          {"verdict", name(judgement.verdict)},
          {"summary", result.scenario->summary},
          {"data_moved", or_null(judgement.data_moved)},
          {"waiver", or_null(judgement.waiver)},
          {"reason", or_null(judgement.reason)},
          {"cause", cause_of(judgement)},
          {"open_points", judgement.open_points},
          {"findings", list(judgement.findings, entry)},
          {"frames_harmed", or_null(result.harmed)},
          {"elapsed_s", result.elapsed == Duration::zero() ? Json() : Json(report::seconds(result.elapsed))},
          {"captures", captures},
          {"rerun", matrix.rerun(pair, *result.scenario)}};
}

Json describe(const Matrix& matrix, const PairResult& pair) {
  const Judgement& worst = pair.worst().judgement;
  return {{"requestor", matrix.lab.members[pair.members.front()].name},
          {"responder", matrix.lab.members[pair.members.back()].name},
          {"verdict", name(pair.verdict())},
          {"waiver", or_null(pair.waiver())},
          {"cause", cause_of(worst)},
          {"open_points", worst.open_points},
          {"error", or_null(pair.error)},
          {"differences", list(pair.differences, [](const Difference& one) { return describe(one); })},
          {"scenarios",
           list(pair.scenarios, [&](const ScenarioResult& one) { return describe(matrix, pair, one); })}};
}

/// Each with its device as the first pair to identify it found it.
Json describe_members(const Matrix& matrix) {
  Json members = list(matrix.lab.members, [](const config::Member& member) {
    return Json{{"name", member.name}, {"profile", member.profile.name}, {"device", nullptr}};
  });
  for (const PairResult& pair : matrix.pairs) {
    for (const Side side : both_sides) {
      if (Json& device = members.at(pair.members[side]).at("device"); device.is_null()) {
        device = report::device_entry(pair.devices[side]);
      }
    }
  }
  return members;
}

}  // namespace

std::string to_json(const Matrix& matrix) {
  const Invocation& how = matrix.invocation;
  const std::vector<config::Member>& members = matrix.lab.members;
  return report::to_text(
      {{"schema", "mrc-interop/1"},
       {"environment", name(matrix.environment)},
       {"suite_version", how.version},
       {"join", name(matrix.lab.join)},
       {"passive_rules", sight_of(members.front(), matrix.lab) != Sight::nothing},
       {"seed", std::to_string(raw(matrix.seed))},
       {"filter", or_null(how.filter)},
       {"shard", report::shard_entry(how.shard)},
       {"hosts", how.hosts},
       {"started", how.started},
       {"wall_s", report::seconds(how.wall)},
       {"complete", !matrix.interrupted &&
                        std::ranges::none_of(matrix.pairs,
                                             [](const PairResult& pair) { return pair.error.has_value(); })},
       {"exit_code", raw(matrix.exit_code())},
       {"devices", describe_members(matrix)},
       {"planned", list(matrix.planned,
                        [&](const BySide<std::size_t>& pair) {
                          return Json::array({members[pair.front()].name, members[pair.back()].name});
                        })},
       {"pairs", list(matrix.pairs, [&](const PairResult& pair) { return describe(matrix, pair); })}});
}

std::string to_json(const BySide<std::string>& names, const std::vector<Difference>& prediction) {
  return report::to_text(
      {{"schema", "mrc-prediction/1"},
       {"devices", Json::array({names.front(), names.back()})},
       {"differences", list(prediction, [](const Difference& one) { return describe(one); })}});
}

}  // namespace mrc::interop
