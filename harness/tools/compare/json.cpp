// compare.json (docs/uet.md).
#include "harness/report/simulation/json.hpp"
#include "harness/tools/compare/outputs.hpp"

namespace mrc::compare {
namespace {

using report::in_us;
using report::Json;
using report::list;

Json run_entry(const Run& run) {
  Json json{{"seed", std::to_string(raw(run.seed))}, {"fate", name(run.fate)}};
  for (const Metric& metric : metrics) {
    json[metric.key] = report::or_null(run.figures.*metric.member);
  }
  return json;
}

/// It starts as the sim.json of the first seed.
Json entrant_entry(const Study& study, const Entrant& entrant) {
  const Run& first = entrant.runs.front();
  Json json = simulation::json_of(
      {entrant.scenario, first.result, first.seed, study.version, first.wall, study.peak_memory});
  json["fate"] = name(entrant.worst());
  for (const Metric& metric : metrics) {
    const std::optional<Spread> spread = entrant.spread(metric);
    json["spread"][metric.key] =
        spread ? Json{{"min", spread->least}, {"median", spread->median}, {"max", spread->most}} : Json();
  }
  json["runs"] = list(entrant.runs, run_entry);
  return json;
}

Json event_entry(const Event& event) {
  Json json{{"name", event.id}};
  for (const Answer& answer : event.answers) {
    json[name(answer.protocol)] = {
        {"completion_us", answer.completion ? Json(in_us(*answer.completion)) : Json()},
        {"frames", list(answer.crossings, [&](const Crossing& crossing) {
           return Json{{"time_us", in_us(crossing.sent.time_since_epoch())},
                       {"from", crossing.to_receiver ? "sender" : "receiver"},
                       {"summary", describe(answer.protocol, crossing.frame)},
                       {"remark", report::or_null(std::string_view(crossing.remark))}};
         })}};
  }
  return json;
}

}  // namespace

std::string to_json(const Study& study) {
  const auto scenario_entry = [&](const Comparison& comparison) {
    Json json{{"name", comparison.scenario().name},
              {"summary", comparison.scenario().summary},
              {"caveats", comparison.caveats()}};
    for (const Entrant& entrant : comparison.entrants) {
      json[name(entrant.scenario.protocol)] = entrant_entry(study, entrant);
    }
    return json;
  };
  return report::to_text({{"schema", "mrc-compare/1"},
                          {"environment", "virtual"},
                          {"suite_version", study.version},
                          {"notice", notice},
                          {"scenarios", list(study.comparisons, scenario_entry)},
                          {"events", list(study.events, event_entry)}});
}

}  // namespace mrc::compare
