// An interop matrix in a site.
#include "harness/report/site/figures.hpp"
#include "harness/report/site/pages.hpp"
#include "harness/report/site/pairs.hpp"

namespace mrc::site {
namespace {

using Names = std::pair<std::string, std::string>;

std::string verdict_text(const Json& result) {
  return fmt::format("{}{}", name(verdict_in(result)), text(result, "waiver").empty() ? "" : ", waived");
}

/// Whether the data moved, whether the frames conformed, and why not, on a line each.
Text outcome_of(const Stored& matrix, const Json& pair, const Json& result) {
  return Text(Style::small, data_text(result)) + Text(Style::small, rules_text(matrix, result)) +
         Text(Style::small, data_moved(result) == false ? cause_text(pair, result) : "");
}

Document pair_page(const Chapter& chapter, const Roster& roster, const Json& pair) {
  const auto device = [&](const char* side) {
    const Device& found = chapter.device(roster.at(text(pair, side)));
    return Site::link(found.page, found.title) + conformance_of(found);
  };
  const std::string cause = cause_text(pair, pair);
  Document page;
  page << Headline{name(verdict_in(pair)), verdict_text(pair) + (cause.empty() ? "" : ": " + cause)}
       << with_provenance({{"Requestor", device("requestor")},
                           {"Responder", device("responder")},
                           {"Data", data_text(pair)},
                           {"Rules", rules_text(chapter.stored, pair)},
                           {"Waived", text(pair, "waiver")},
                           {"The rig broke", text(pair, "error")}},
                          chapter.stored);
  Table differences{{"Open point", "Requestor: " + text(pair, "requestor"),
                     "Responder: " + text(pair, "responder"), "Effect"}};
  for (const Json& difference : pair.at("differences")) {
    const std::string point = text(difference, "point");
    const auto [first, second] = difference.at("readings").get<Names>();
    differences.add({Text(Style::strong, point) + ": " + text(difference, "subject"),
                     code(first) + note(meaning_of(point, first)),
                     code(second) + note(meaning_of(point, second)), text(difference, "effect")});
  }
  Table scenarios{{"Scenario", "Outcome", "What it shows"}};
  for (const Json& scenario : pair.at("scenarios")) {
    scenarios.add({report::key(text(scenario, "id")) +
                       note(chapter.verdict_of(title_of(pair, scenario), verdict_in(scenario)) +
                            (text(scenario, "waiver").empty() ? "" : ", waived")),
                   outcome_of(chapter.stored, pair, scenario),
                   text(scenario, "summary") + note(text(scenario, "reason"))});
  }
  return page << titled("Open points that they read differently", differences)
              << titled("Scenarios", scenarios);
}

/// Its text and its tone.
std::pair<Text, std::string_view> cell(const Chapter& chapter, const Json* pair, bool was_planned) {
  if (pair != nullptr) {
    const Verdict verdict = verdict_in(*pair);
    return {Site::index_link(chapter.page_of(*pair), Text(Style::strong, verdict_text(*pair)) +
                                                         outcome_of(chapter.stored, *pair, *pair)),
            verdict == Verdict::fail && data_moved(*pair) == true ? "FAIL moved" : name(verdict)};
  }
  if (was_planned && items(chapter.stored.json, "shard").empty()) {
    return {"MISSING", "MISSING"};
  }
  return {was_planned ? "in another shard" : "not paired", "unjudged"};
}

/// By device, its readings of the points on which it differs from another.
std::map<std::string, ReadingsSeen> readings_by_device(const Stored& matrix) {
  std::map<std::string, ReadingsSeen> readings;
  for (const Json& pair : matrix.json.at("pairs")) {
    for (const Json& difference : pair.at("differences")) {
      const auto [first, second] = difference.at("readings").get<Names>();
      for (const auto& [side, word] : {std::pair{"requestor", first}, {"responder", second}}) {
        if (const std::optional<Reading> reading = find_reading(text(difference, "point"), word)) {
          readings[text(pair, side)].insert(*reading);
        }
      }
    }
  }
  return readings;
}

void note_broken_rules(const Chapter& chapter, const Roster& roster, const Json& pair) {
  for (const Json& scenario : pair.at("scenarios")) {
    const auto page = chapter.failures.find(title_of(pair, scenario));
    for (const Json& finding : page != chapter.failures.end() ? scenario.at("findings") : Json::array()) {
      if (const std::optional<RequirementId> id = RequirementId::find(text(finding, "requirement"))) {
        Device& device = chapter.device(roster.at(text(pair, text(finding, "side").c_str())));
        device.broken_in_pairs.try_emplace(text(finding, "requirement"), violation_of(*id), page->second);
      }
    }
  }
}

/// Each once, though it shows in many pairs.
Table waivers_of(const Stored& matrix) {
  std::set<std::array<std::string, 3>> waivers;
  for (const Json& pair : matrix.json.at("pairs")) {
    for (const Json& scenario : pair.at("scenarios")) {
      for (const Json& finding : scenario.at("findings")) {
        if (!text(finding, "waiver").empty()) {
          waivers.insert({text(pair, text(finding, "side").c_str()), text(finding, "requirement"),
                          text(finding, "waiver")});
        }
      }
    }
  }
  Table table{{"Device", "Requirement that is waived", "Reason"}};
  for (const auto& [device, requirement, reason] : waivers) {
    table.add({device, key(requirement), reason});
  }
  return table;
}

}  // namespace

Document add_matrix(Chapter& chapter) {
  const Stored& stored = chapter.stored;
  const Roster roster(stored);
  std::map<Names, const Json*> pairs;
  std::map<std::string, std::vector<Table::Row>> pairs_by_device;
  for (const Json& pair : stored.json.at("pairs")) {
    const Names names{text(pair, "requestor"), text(pair, "responder")};
    chapter.site.add_page(
        chapter.page_of(pair), title_of(pair),
        {origin_of(stored, {roster.at(names.first).at("device"), roster.at(names.second).at("device")})},
        pair_page(chapter, roster, pair));
    note_broken_rules(chapter, roster, pair);
    pairs[names] = &pair;
    for (const std::string& device : std::set{names.first, names.second}) {
      pairs_by_device[device].push_back(
          {{Site::link(chapter.page_of(pair), title_of(pair)),
            badge(verdict_in(pair)) + (text(pair, "waiver").empty() ? "" : " waived") +
                outcome_of(stored, pair, pair)}});
    }
  }

  const auto planned = stored.json.at("planned").get<std::set<Names>>();
  std::map<std::string, ReadingsSeen> readings = readings_by_device(stored);
  std::vector<std::pair<Text, ReadingsSeen>> columns;
  bool has_figures = false;
  Table matrix{{Text(Style::small, "Row writes to column")}, Table::Look::matrix};
  for (const Json& member : stored.json.at("devices")) {
    const std::string name = text(member, "name");
    Device& device = chapter.device(member);
    device.sections << Heading{"Interop"} << with_provenance({}, stored)
                    << Table{{"Requestor to responder", "Verdict"}, Table::Look::text, pairs_by_device[name]};
    device.readings.insert(readings[name].begin(), readings[name].end());
    columns.emplace_back(name, readings[name]);
    matrix.headings.push_back(Site::index_link(device.page, name) +
                              Text(Style::small, device.name == name ? "" : device.name) +
                              Text(Style::small, stamp(device.origin)));
    Table::Row& row =
        matrix.rows.emplace_back(Table::Row{{matrix.headings.back() + conformance_of(device)}, "", {""}});
    for (const Json& responder : stored.json.at("devices")) {
      const Names names{name, text(responder, "name")};
      const auto [words, tone] =
          cell(chapter, pairs.contains(names) ? pairs.at(names) : nullptr, planned.contains(names));
      const std::string figures = pair_figures(chapter.neighbours, stored, member, responder);
      has_figures = has_figures || !figures.empty();
      row.cells.push_back(words + Text(Style::small, figures));
      row.tones.push_back(tone);
    }
  }
  Document out;
  out << Heading{"Interop of " + counted(columns.size(), "device")} << chapter.preamble({{"Joined", join_text(stored)}})
      << Paragraph{"Each device writes to each. \"Data moved\" means that all of it arrived intact, with the right "
                   "completions. \"Frames conformed\" means only that no frame of these transfers broke a requirement; "
                   "it is no conformance run."}
      << matrix
      << Paragraph{note(has_figures ? "The figures are from mrc perf: one QP with writes of 32 KiB, and the median "
                                      "round trip of an idle write."
                                    : "")}
      << Paragraph{note(stored.json.at("passive_rules")
                            ? ""
                            : "The tester saw no frames, so only memory and completions decided.")};
  for (const auto& [title, table] :
       {std::pair{"Waivers", waivers_of(stored)},
        {"Open points that the devices read differently", readings_table(columns)}}) {
    if (!table.rows.empty()) {
      out << Heading{title, 3} << table;
    }
  }
  return out;
}

}  // namespace mrc::site
