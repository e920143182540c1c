// Health sheets in a site.
#include <fmt/ranges.h>

#include "harness/report/site/pages.hpp"

namespace mrc::site {
namespace {

std::string_view tone_of(std::string_view state) {
  constexpr auto tones = std::to_array<std::string_view>({"BASELINE", "WARNING", "ALERT", "MISSING"});
  const auto* const known = std::ranges::find(tones, state);
  return known == tones.end() ? "unjudged" : *known;
}

Text state_badge(std::string_view state) {
  return {Style::badge, state, tone_of(state)};
}

std::string number(const Json& value) {
  return value.is_null() ? "" : decimal(std::round(value.get<double>() * 100) / 100, 6);
}

Document bad_paths(const Json& sheet) {
  constexpr std::size_t most = 24;
  Table table{{"Path", "Probes"}};
  const Json& paths = sheet.at("bad_paths");
  for (std::size_t i = 0; i < std::min(paths.size(), most); ++i) {
    const Json& path = paths.at(i);
    table.add({fmt::format("To {}, plane {}, EV ", text(path, "peer"), number(path.at("plane"))) +
                   report::code(text(path, "ev")) +
                   note(fmt::to_string(fmt::join(path.at("links").get<std::vector<std::string>>(), ", "))),
               state_badge(text(path, "state")) +
                   Text(Style::small,
                        fmt::format("{} of {} lost{}", number(path.at("lost")), number(path.at("sent")),
                                    path.at("rtt_us").is_null()
                                        ? ""
                                        : fmt::format(", {} us", number(path.at("rtt_us")))))});
  }
  const auto count = whole(sheet.at("bad_path_count"));
  return titled(fmt::format("Bad paths: {} of {}", count, number(sheet.at("paths"))), table)
         << Paragraph{note(count > most ? fmt::format("These are the worst {}.", most) : "")}
         << Paragraph{note(count > 0 ? "An answer may come back over another path, so a bad link also spoils "
                                       "some probes of the paths beside it."
                                     : "")};
}

Document sheet_page(const Json& survey, const Json& sheet) {
  Table states{{"Part", "State"}};
  for (const std::string part : {"compute", "network", "thermal", "storage"}) {
    const std::string state = text(sheet.at("states"), part.c_str());
    states.add(
        {part, state_badge(state) +
                   note(part != "network" && state != "not measured" ? "Supplied by the operator." : "")});
  }
  const std::string fabric = text(sheet, "fabric");
  if (!fabric.empty()) {
    states.add({"fabric",
                state_badge(fabric) +
                    note("What its probes met beyond its own cables. It does not count against the node.")});
  }
  Table signals{{"Signal", "Value on the worst port", "Warning at", "Alert at"}};
  for (const Json& signal : sheet.at("signals")) {
    const auto level = [&](const char* key) {
      const Json& value = signal.at(key);
      return text(signal, "name") == "ber" && !value.is_null() ? fmt::format("{:.2g}", value.get<double>())
                                                               : number(value);
    };
    signals.add({text(signal, "name") + note(state_badge(text(signal, "state"))), level("value"),
                 level("warning"), level("alert")});
  }
  Table ports{{"Interface", "Link", "All flaps", "All errors", "Blocks that FEC could not correct"}};
  for (const Json& port : sheet.at("ports")) {
    ports.add({text(port, "interface"), port.at("up") ? "up" : state_badge("ALERT") + " down",
               number(port.at("flaps")), number(port.at("errors")),
               items(port, "fec").empty() ? "" : number(port.at("fec").at("uncorrectable_blocks"))});
  }
  Facts facts{{"Time", text(sheet, "time")},
              {"Test", fmt::format("{}: {}, at least {} each", text(sheet, "test"),
                                   counted(whole(sheet.at("paths")), "path"),
                                   counted(whole(survey.at("probes")), "probe"))},
              {"Occasion", text(sheet, "occasion")},
              {"Device", device_text(sheet)},
              {"Error", text(sheet, "error")}};
  for (const Json& suspect : sheet.at("suspects")) {
    facts.emplace_back("Shared link", fmt::format("{}, on {}", links_text(suspect),
                                                  counted(whole(suspect.at("bad_paths")), "bad path")));
  }
  for (const Json& remark : sheet.at("notes")) {
    facts.emplace_back("Note", remark.get<std::string>());
  }
  const std::string overall = text(sheet, "overall");
  const Document beyond =
      fabric == "ALERT" || fabric == "WARNING"
          ? Document() << Headline{tone_of(fabric), "The fabric beyond its own cables: " + fabric}
          : Document();
  return Document() << Headline{tone_of(overall), "This node: " + overall} << beyond
                    << Paragraph{text(survey, "notice")} << facts << titled("States", states)
                    << titled("Signals", signals)
                    << Paragraph{note(
                           ports.rows.empty()
                               ? ""
                               : fmt::format(
                                     "Flaps, errors and the bit error rate (ber) are counted since {}.",
                                     sheet.at("counted_since_earlier_sheet") ? "the earlier sheet"
                                                                             : "each interface was made"))}
                    << titled("Ports", ports) << bad_paths(sheet);
}

}  // namespace

Document add_survey(Chapter& chapter) {
  const Json& json = chapter.stored.json;
  Table suspects{{"Link that bad paths share", "State", "Nodes that name it"}};
  for (const Json& suspect : json.at("suspects")) {
    suspects.add({Text(Style::strong, links_text(suspect)), state_badge(text(suspect, "state")),
                  number(suspect.at("nodes"))});
  }
  std::set<std::string> measured;
  std::multimap<std::ptrdiff_t, std::vector<Text>> rows;
  for (const Json& sheet : json.at("sheets")) {
    const std::string node = text(sheet, "node");
    const std::string page = fmt::format("{}-node-{}", chapter.name, rows.size() + 1);
    chapter.site.add_page(page, "Health of " + node, {origin_of(chapter.stored, {sheet.at("device")})},
                          sheet_page(json, sheet));
    measured.insert(node);
    constexpr std::array worst_first{"ALERT", "not measured", "WARNING"};
    rows.emplace(
        std::ranges::find(worst_first, text(sheet, "overall")) - worst_first.begin(),
        std::vector<Text>{
            Site::index_link(page, node), state_badge(text(sheet, "overall")) + note(text(sheet, "error")),
            fmt::format("{} of {}", number(sheet.at("bad_path_count")), number(sheet.at("paths")))});
  }
  Table nodes{{"Node", "Overall", "Bad paths"}};
  for (const Json& node : items(json, "shard").empty() ? json.at("planned") : Json::array()) {
    if (!measured.contains(node)) {
      nodes.add({node.get<std::string>(), state_badge("MISSING"), ""});
    }
  }
  for (const auto& [rank, cells] : rows) {
    nodes.add(cells);
  }
  return Document() << Heading{"Health of " + text(json, "fleet")}
                    << chapter.preamble(
                           {{"Occasion", text(json, "occasion")}, {"Fabric", fabric_state(json)}},
                           report::link(chapter.data + "health.prom", "Metrics for Prometheus"))
                    << Paragraph{text(json, "notice")} << suspects << nodes;
}

}  // namespace mrc::site
