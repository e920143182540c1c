#include "harness/report/site/failures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/conformance.hpp"
#include "harness/report/site/pairs.hpp"

namespace mrc::site {
namespace {

std::optional<std::uint32_t> frame_in(const Json& finding) {
  return finding.at("frame").is_null() ? std::nullopt : std::optional(whole(finding.at("frame")));
}

Failure requirement_failure(const Stored& document, const Result& result, const Result::Row& row) {
  Failure failure{row.id, row.verdict, origin_of(document), row.statement};
  if (row.findings.empty()) {
    throw config::InputError(
        fmt::format("{} is damaged: {} fails with no finding", document.sources.front().string(), row.id));
  }
  const Finding& first = row.findings.front();
  const std::vector<std::uint32_t> frames(first.claim.frame ? 1 : 0,
                                          raw(first.claim.frame.value_or(FrameNumber{})));
  const Facts place = place_of(first);
  failure.facts = {
      {"Level", citation(row)},
      {"Found", first.message()},
      {"Case", first.source.case_id},
      {"By", first.source.by},
      {"In its file", first.source.file_frame && first.source.file_frame != first.claim.frame
                          ? fmt::format("frame {} of {}", raw(*first.source.file_frame), first.source.file)
                          : ""},
      {"Frame", frames.empty() ? "" : fmt::format("{}: {}", frames[0], first.source.frame_summary)}};
  failure.facts.insert(failure.facts.end(), place.begin(), place.end());
  failure.facts.insert(
      failure.facts.end(),
      {{"Other findings",
        row.findings.size() > 1 ? fmt::format("{}, in report.json", row.findings.size() - 1) : ""},
       {"Known deviation", row.known_deviation},
       {"Waived", row.waiver},
       {"Policy", row.level == name(Level::format) ? text(document.json, "policy") : ""},
       {"Device", device_text(document.json)}});
  failure.rerun = first.source.rerun;
  failure.waiver = row.waiver;
  failure.devices = {&document.json};
  failure.requirements = row.section.empty() ? std::set<std::string>() : std::set{row.id};
  if (const Result::Case* from = result.find_case(first.source.case_id);
      from != nullptr && !from->capture.empty()) {
    failure.evidence.push_back({from->capture, "at the tester", "tester", "device", false, frames});
  } else if (!first.source.extract.empty()) {
    failure.evidence.push_back(
        {.capture = first.source.extract,
         .label = "around the finding",
         .ladder = ladder_of(first, whole<std::size_t>(document.json.at("capture").at("frames")))});
  }
  return failure;
}

/// Those that a frame's summary lacks.
std::vector<std::string_view> fields_at_issue(const Json& scenario) {
  const std::multimap<std::string_view, std::string_view> all{{"A1", "udp.dport"},   {"A2", "seth.spdcid"},
                                                              {"A2", "seth.dpdcid"}, {"A2", "neth.spdcid"},
                                                              {"A2", "neth.dpdcid"}, {"A12", "bth.p_key"}};
  const auto points = scenario.at("open_points").get<std::set<std::string, std::less<>>>();
  std::vector<std::string_view> fields;
  for (const auto& [point, field] : all) {
    if (points.contains(point)) {
      fields.push_back(field);
    }
  }
  return fields;
}

Failure scenario_failure(const Stored& document, const Roster& roster, const Json& pair,
                         const Json& scenario) {
  const Json& requestor = roster.at(text(pair, "requestor"));
  const Json& responder = roster.at(text(pair, "responder"));
  Failure failure{title_of(pair, scenario), verdict_in(scenario),
                  origin_of(document, {requestor.at("device"), responder.at("device")}),
                  text(scenario, "reason")};
  failure.facts = {{"Scenario", text(scenario, "summary")},
                   {"Data", data_text(scenario)},
                   {"Rules", rules_text(document, scenario)},
                   {"Cause", cause_text(pair, scenario)}};
  failure.waiver = text(scenario, "waiver");
  failure.pair = &pair;
  failure.scenario = text(scenario, "id");
  failure.devices = {&requestor, &responder};
  const Json& findings = scenario.at("findings");
  for (const Json& finding : findings) {
    const std::string requirement = text(finding, "requirement");
    failure.facts.emplace_back(
        "At the " + text(finding, "side"),
        fmt::format(
            "Frame {}: {}.{}", frame_in(finding).value_or(0), text(finding, "message"),
            requirement.empty() ? "" : fmt::format(" {}: {}", requirement, text(finding, "statement"))));
    failure.facts.insert(failure.facts.end(), {{"Waived", text(finding, "waiver")},
                                               {"Known deviation", text(finding, "known_deviation")}});
    failure.requirements.insert(requirement);
  }
  failure.requirements.erase("");
  failure.facts.insert(failure.facts.end(), {{"Requestor", device_text(requestor)},
                                             {"Responder", device_text(responder)},
                                             {"Joined", join_text(document)}});
  failure.rerun = text(scenario, "rerun");
  for (const auto& [side, capture] : scenario.at("captures").items()) {
    Evidence evidence{capture,
                      "at the " + side,
                      "requestor " + text(pair, "requestor"),
                      "responder " + text(pair, "responder"),
                      side == "requestor",
                      {},
                      fields_at_issue(scenario)};
    for (const Json& finding : findings) {
      if (finding.at("side") == side && frame_in(finding)) {
        evidence.frames.push_back(*frame_in(finding));
      }
    }
    const bool is_first = !findings.empty() && findings.front().at("side") == side;
    failure.evidence.insert(is_first ? failure.evidence.begin() : failure.evidence.end(), evidence);
  }
  return failure;
}

}  // namespace

std::string_view meaning(Origin origin) {
  return std::to_array<std::string_view>(
             {"Software models in simulated time. This says nothing about any hardware.",
              "A model of a device, in lock-step with the tester. Nothing was measured on hardware.",
              "Software devices, live on network interfaces. This says nothing about any hardware.",
              "Measured live on hardware, as its agent or profile says.",
              "Measured live on hardware together with a software device.",
              "Judged from a capture, which does not say what made its frames.", "No device was reached."})
      .at(raw(origin));
}

Origin origin_of(const Stored& document, const std::vector<Json>& devices) {
  const std::string environment = text(document.json, "environment");
  if (environment == name(Environment::lockstep)) {
    return Origin::model;
  }
  if (environment != "live") {
    return environment == "capture" ? Origin::capture : Origin::virtual_time;
  }
  std::set<bool> is_hardware;
  for (const Json& device : devices) {
    if (!device.is_null()) {
      is_hardware.insert(text(device, "kind") == "hardware");
    }
  }
  if (is_hardware.size() != 1) {
    return is_hardware.empty() ? Origin::unidentified : Origin::mixed;
  }
  return *is_hardware.begin() ? Origin::hardware : Origin::software;
}

Origin origin_of(const Stored& document) {
  std::vector<Json> devices{document.json.value("device", Json())};
  for (const Json& owner : items(document.json, document.kind == Kind::health ? "sheets" : "devices")) {
    devices.push_back(owner.at("device"));
  }
  return origin_of(document, devices);
}

Facts with_provenance(Facts facts, const Stored& document) {
  const Json& json = document.json;
  const Json& shard = items(json, "shard");
  facts.insert(
      facts.end(),
      {{"Suite version", text(json, "suite_version")},
       {"Seed", text(json, "seed")},
       {"Started", text(json, "started")},
       {"Filter", text(json, "filter")},
       {"Shard",
        shard.empty() ? "" : fmt::format("{} of {}", whole(shard.at("index")), whole(shard.at("count")))}});
  return facts;
}

std::string device_text(const Json& owner) {
  const Json& device = items(owner, "device");
  const std::string profile = text(owner, "profile");
  if (text(owner, "environment") == "capture") {
    return fmt::format("the capture {}",
                       fmt::join(owner.at("capture").at("files").get<std::vector<std::string>>(), ", "));
  }
  if (device.empty()) {
    return profile.empty() ? "not identified" : profile + " (not identified)";
  }
  return fmt::format("{} ({}{}, firmware {})", profile.empty() ? text(device, "name") : profile,
                     profile.empty() || text(device, "name") == profile ? "" : text(device, "name") + ", ",
                     text(device, "kind"), text(device, "firmware"));
}

std::string missing_text(const Stored& document) {
  const std::vector<std::uint32_t> missing = document.missing_shards();
  constexpr std::size_t most = 20;
  return missing.empty()
             ? ""
             : fmt::format("MISSING: shard{} {}{} of {}.", missing.size() == 1 ? "" : "s",
                           fmt::join(std::span(missing).first(std::min(missing.size(), most)), ", "),
                           missing.size() > most ? fmt::format(" and {} more", missing.size() - most) : "",
                           whole(document.json.at("shards").at("count")));
}

Roster::Roster(const Stored& matrix) : matrix_(matrix.json) {
  std::size_t place = 0;
  for (const Json& device : items(matrix_, "devices")) {
    places_.emplace(device.at("name").get<std::string>(), place++);
  }
}

const Json& Roster::at(const std::string& name) const {
  const Json& devices = matrix_.at("devices");
  const auto found = places_.find(name);
  // An unknown name is damage, for which at() throws.
  return devices.at(found == places_.end() ? devices.size() : found->second);
}

std::string join_text(const Stored& matrix) {
  const std::map<std::string_view, std::string_view> words{{"model", "through the tester's switch model"},
                                                           {"direct", "by a cable"},
                                                           {"switch", "through a real switch"}};
  const std::string join = text(matrix.json, "join");
  return words.contains(join) ? std::string(words.at(join)) : join;
}

std::string links_text(const Json& suspect) {
  return fmt::to_string(fmt::join(suspect.at("links").get<std::vector<std::string>>(), " or "));
}

std::vector<Failure> failures_of(const Stored& document) {
  std::vector<Failure> failures;
  const Result result = document.kind == Kind::run ? result_in(document.json) : Result();
  for (const Result::Row& row : result.requirements) {
    if (is_violation(row.verdict)) {
      failures.push_back(requirement_failure(document, result, row));
    }
  }
  const Roster roster(document);
  for (const Json& pair : items(document.json, "pairs")) {
    for (const Json& scenario : pair.at("scenarios")) {
      if (is_violation(verdict_in(scenario))) {
        failures.push_back(scenario_failure(document, roster, pair, scenario));
      }
    }
  }

  for (Failure& failure : failures) {
    failure.facts = with_provenance(failure.facts, document);
  }
  std::ranges::stable_sort(failures, std::greater(), &Failure::verdict);
  return failures;
}

}  // namespace mrc::site
